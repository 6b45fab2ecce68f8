#include "app/commands/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "app/commands/call.hpp"

namespace tessera {
namespace {

struct PrintOptions {
  bool json = false;
  bool quiet = false;

  void declare(Fields& fields) {
    fields.add("json", json, "Print one JSON object");
    fields.add("quiet", quiet, "Print nothing but errors");
  }
};

Host terminal_host(PrintOptions flags, bool is_first_rank) {
  return {.tell =
              [=](Host::Level level, const std::string& text) {
                if (level == Host::Level::error || !flags.quiet)
                  fmt::print(stderr, "tessera: {}{}\n", level == Host::Level::warning ? "warning: " : "", text);
              },
          .tell_early =
              [=](const Findings& findings) {
                if (!flags.json && !flags.quiet) fmt::print("{}", findings.text);
                std::fflush(stdout);
              },
          .show_progress = progress_on_stderr(is_first_rank && !flags.quiet),
          .catch_signals = catch_stop_signals,
          .give_up =
              [](const std::string& reason) {
                fmt::print(stderr,
                           "tessera: {}\ntessera: stopped with work left; other workers, or the next run, take over\n",
                           reason);
                std::_Exit(static_cast<int>(ExitCode::stopped));
              }};
}

void print_findings(const Findings& findings, PrintOptions flags) {
  fmt::print(stderr, "{}{}", flags.quiet ? "" : findings.warning_lines, findings.failure_lines);
  if (!flags.json) return fmt::print("{}", flags.quiet ? "" : findings.text);
  auto fields = to_text(findings.fields);
  if (!findings.for_each_task) return fmt::print("{}\n", fields);
  fields.pop_back();
  fmt::print("{},\"tasks\":[", fields);
  const char* separator = "";
  findings.for_each_task([&](const Json& task) { fmt::print("{}{}", std::exchange(separator, ","), to_text(task)); });
  fmt::print("]}}\n");
}

}  // namespace

Command with_printing(Command command) {
  for (const auto& flag : parameters_of<PrintOptions>()) command.parameters.push_back(flag);
  command.run = [call = command.call](const Invocation& invocation, Team& team) {
    const auto flags = options_from<PrintOptions>(invocation.parameters);
    const auto host = terminal_host(flags, team.is_first());
    const auto findings = call({invocation.inputs, invocation.output, team, host}, invocation.parameters);
    if (team.is_first()) print_findings(findings, flags);
    // A launcher may kill this rank as soon as another exits with a code other than 0.
    if (team.size() > 1) std::fflush(stdout);
    team.agree();
    return findings.code;
  };
  return command;
}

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
