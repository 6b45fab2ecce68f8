#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/job.hpp"

namespace tessera {

struct Call;
struct Findings;

/// What was typed after a command's name.
struct Invocation {
  std::vector<Path> inputs;
  Path output;
  Parameters parameters;
};

/// A word that can follow `tessera`.
struct Command {
  std::string name;
  std::string help;
  std::vector<std::string> input_names;
  std::size_t optional_inputs = 0;
  bool last_input_repeats = false;
  bool takes_output = false;
  std::vector<Parameter> parameters{};
  std::function<ExitCode(const Invocation&, Team&)> run{};
  /// Whether `run` is collective over all launched ranks. Otherwise the first runs it alone, and MPI is not started.
  bool uses_ranks = false;
  std::string group = "Files and machines";  ///< its heading in `--help`
  /// As `run`, without the terminal; see "app/commands/call.hpp". Null for jobs, `info` and `doctor`.
  Findings (*call)(const Call&, const Parameters&) = nullptr;
};

/// Runs one task of the job on all launched ranks.
Command job_command(const Job& job);
/// plan, run, submit, cancel, status, summarize, find and clean.
std::vector<Command> campaign_commands();
Command info_command();
Command export_command();
Command report_command();
Command doctor_command();

std::vector<Command> all_commands();

/// Parses the arguments and runs the command that they name. Help goes to standard output, from the first rank.
/// The command's team is made in `world`, which the caller keeps until it has reported any error.
ExitCode run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv,
                          std::optional<Team>& world);

}  // namespace tessera
