#pragma once

#include "base/error.hpp"

namespace tessera {

/// From now on SIGINT, SIGTERM and SIGUSR1 ask for a stop at the next checkpoint. A second SIGINT ends the process.
void catch_stop_signals();

/// The signal that asked this process to stop, or 0.
int stop_signal();

/// What a process or a team throws as it stops.
Error stop_error();

/// For long work between collective calls. Throws if this process was asked to stop, which then stops its whole team.
void stop_if_asked();

}  // namespace tessera
