#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "app/commands/command.hpp"
#include "base/options.hpp"
#include "base/process.hpp"
#include "team/team.hpp"

// Commands as functions, which print nothing, take no signal and never end the process. Python calls them too.
namespace tessera {

/// The same facts for a script and for a reader.
struct Findings {
  using Visit = std::function<void(Json)>;

  Json fields = Json::object();
  std::string text{};
  ExitCode code = ExitCode::done;
  std::string warning_lines{};  ///< about tasks, for standard error
  std::string failure_lines{};
  /// If set, it gives the items of one more field, "tasks". A million of them would not fit in memory as one value.
  std::function<void(const Visit&)> for_each_task{};
};

/// What a command needs of the program or interpreter that calls it.
struct Host {
  enum class Level { note, warning, error };

  std::function<void(Level, const std::string&)> tell = [](Level, const std::string&) {};
  /// What is known before a long wait. The findings that are returned have these fields too.
  std::function<void(const Findings&)> tell_early = [](const Findings&) {};
  Progress::Show show_progress{};
  /// From this call on, the command heeds its team's stop flag, and should not be killed.
  std::function<void()> catch_signals = [] {};
  /// Called from another thread when the work is stuck, perhaps in MPI. Only ending the process frees its task.
  std::function<void(const std::string& reason)> give_up = [](const std::string&) {};
  Path program = this_program();  ///< the `tessera` that batch scripts and scaling studies start
};

struct Call {
  std::vector<Path> inputs;
  Path output;
  Team& team;  ///< of one rank, unless the command uses ranks; the findings are then the first's, but for the code
  const Host& host;

  void note(const std::string& text) const { host.tell(Host::Level::note, text); }
  void warn(const std::string& text) const { host.tell(Host::Level::warning, text); }
  void complain(const std::string& text) const { host.tell(Host::Level::error, text); }
};

/// Adds `--json` and `--quiet` to a command that has its `call`, and a `run` that prints the findings.
Command with_printing(Command command);

template <class Options, Findings (*Work)(const Call&, const Options&)>
Command declare_command(Command command) {
  command.parameters = parameters_of<Options>();
  command.call = [](const Call& call, const Parameters& given) { return Work(call, options_from<Options>(given)); };
  return with_printing(std::move(command));
}

}  // namespace tessera
