#pragma once

namespace tessera {

/// From now on SIGINT, SIGTERM and SIGUSR1 ask for a stop at the next checkpoint. A second SIGINT ends the process.
void catch_stop_signals();

/// The signal that asked this process to stop, or 0.
int stop_signal();

}  // namespace tessera
