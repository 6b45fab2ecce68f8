#pragma once

#include "base/progress.hpp"
#include "team/stop.hpp"

// What only the program does with its process: it takes signals, and draws on the terminal.
namespace tessera {

/// The flag that this program's signals set.
const StopFlag& signal_flag();

/// From now on SIGINT, SIGTERM and SIGUSR1 set that flag. A second SIGINT ends the process.
void catch_stop_signals();

/// Shows progress on standard error, if `is_shown`: a bar on a terminal, an occasional line in a log.
Progress::Show progress_on_stderr(bool is_shown);

}  // namespace tessera
