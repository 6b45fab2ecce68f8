#include "app/commands/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace tessera {

const StopFlag& signal_flag() {
  // Never destroyed, since a signal may come as the process ends.
  static const auto* const flag = new StopFlag;
  return *flag;
}

void catch_stop_signals() {
  signal_flag();
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = [](int received) { signal_flag().set(received); };
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    ::sigaction(signal, &action, nullptr);
  }
  // A write past the file size limit then fails like any other, and its partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
}

Progress::Show progress_on_stderr(bool is_shown) {
  constexpr double seconds_between_log_lines = 10;
  static constexpr int bar_width = 30;
  if (!is_shown) return nullptr;
  return [on_terminal = ::isatty(STDERR_FILENO) != 0, since_logged = Stopwatch()](const Progress::State* now) mutable {
    if (on_terminal) std::fputs("\r\033[K", stderr);
    if (now == nullptr || (!on_terminal && since_logged.seconds() < seconds_between_log_lines)) return;
    since_logged = {};
    const auto figures = fmt::format("{:3.0f}%, {:.0f} s left", 100 * now->share, now->seconds_left);
    const std::string bar(static_cast<int>(now->share * bar_width), '#');
    const auto line = on_terminal ? fmt::format("{:<12} [{:<{}}] {}", now->label, bar, bar_width, figures)
                                  : fmt::format("{}: {}\n", now->label, figures);
    std::fputs(line.c_str(), stderr);
  };
}

}  // namespace tessera
