#include "team/stop.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace tessera {
namespace {

std::atomic<int> received{0};

void remember(int signal) { received = signal; }

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = remember;
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    ::sigaction(signal, &action, nullptr);
  }
  // A write past the file size limit then fails like any other, and its partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
}

Error stop_error() { return {ExitCode::stopped, "stopped by a signal, with work left"}; }

void stop_if_asked() {
  if (stop_signal() != 0) throw stop_error();
}

int stop_signal() { return received; }

}  // namespace tessera
