#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <map>

#include "app/commands/command.hpp"
#include "app/commands/terminal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "engine/gpu_share.hpp"
#include "jobs/jobs.hpp"
#include "team/launcher.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

/// The words that CLI11 collects for one command.
struct Typed {
  std::vector<std::string> inputs;
  std::vector<std::string> further_inputs;
  std::string output;
  std::map<std::string, std::vector<std::string>> values;
};

void declare(CLI::App& app, const Command& command, Typed& typed) {
  app.allow_extras();
  typed.inputs.resize(command.input_names.size());
  for (std::size_t i = 0; i < typed.inputs.size(); ++i)
    app.add_option(command.input_names[i], typed.inputs[i])->type_name("");
  if (command.last_input_repeats) app.add_option("MORE", typed.further_inputs, "More of the same")->type_name("");
  if (command.takes_output) app.add_option("-o,--output", typed.output, "The file to write")->type_name("FILE");
  for (const auto& parameter : command.parameters) {
    if (parameter.kind == Parameter::Kind::flag) {
      app.add_flag(parameter.flag(), parameter.help);
      continue;
    }
    const auto help = parameter.help + (parameter.default_value.empty() ? "" : ". Default: " + parameter.default_value);
    auto* option =
        app.add_option(parameter.flag(), typed.values[parameter.name], help)->option_text(parameter.syntax());
    if (!parameter.is_list()) option->allow_extra_args(false);
  }
}

void refuse_extras(const CLI::App& app, const Command& command, const Typed& typed) {
  auto extras = app.remaining();
  std::erase(extras, "--");
  const auto unknown = std::ranges::find_if(extras, [](const std::string& word) { return word.starts_with('-'); });
  if (unknown != extras.end()) {
    std::vector<std::string> flags{"--help"};
    if (command.takes_output) flags.emplace_back("--output");
    for (const auto& parameter : command.parameters) flags.push_back(parameter.flag());
    const auto name = split(*unknown, '=').front();
    throw InputError(fmt::format("{} has no flag {}; did you mean {}?", command.name, name, nearest_word(name, flags)));
  }
  if (!extras.empty()) {
    throw InputError(fmt::format("{} takes {} input file(s), so '{}' is one too many", command.name,
                                 typed.inputs.size(), extras.front()));
  }
}

Invocation checked(const CLI::App& app, const Command& command, Typed& typed) {
  refuse_extras(app, command, typed);
  Invocation invocation{{}, typed.output, Parameters(command.parameters)};
  for (const auto& parameter : command.parameters) {
    if (app.count(parameter.flag()) == 0) continue;
    auto words = typed.values[parameter.name];
    if (parameter.kind == Parameter::Kind::flag) words = {app[parameter.flag()]->as<bool>() ? "true" : "false"};
    // A list swallows an input that follows it.
    const auto vacant = std::ranges::find(typed.inputs, "");
    const bool is_setting = parameter.name == "set" && words.back().find('=') != std::string::npos;
    const bool may_end_in_input =
        parameter.kind == Parameter::Kind::reals ? !parse_real(words.back()) : !parameter.takes_file && !is_setting;
    if (may_end_in_input && words.size() > 1 && vacant != typed.inputs.end()) {
      *vacant = words.back();
      words.pop_back();
    }
    invocation.parameters.set(parameter.name,
                              with_prefix(parameter.flag(), [&] { return parse_value(parameter, words); }));
  }
  for (std::size_t i = 0; i < typed.inputs.size(); ++i) {
    if (typed.inputs[i].empty() && i + command.optional_inputs >= typed.inputs.size()) break;
    if (typed.inputs[i].empty())
      throw InputError(fmt::format("{0} needs {1}; see tessera {0} --help", command.name, command.input_names[i]));
    invocation.inputs.emplace_back(typed.inputs[i]);
  }
  invocation.inputs.insert(invocation.inputs.end(), typed.further_inputs.begin(), typed.further_inputs.end());
  if (command.takes_output && typed.output.empty())
    throw InputError(command.name + " needs -o FILE, the file to write");
  return invocation;
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw SystemError("cannot write to standard output: " + last_system_error());
}

ExitCode run_on_team(const Command& command, const Invocation& invocation, std::optional<Team>& world) {
  if (!command.uses_ranks && launched_rank() > 0) return ExitCode::done;
  auto& team = world.emplace(command.uses_ranks ? Team::launch(signal_flag())
                                                : Team(place_rank(0, {allowed_cores()}), signal_flag()));
  ExitCode code = ExitCode::done;
  team.together([&] {
    // The doctor puts this mistake into its report.
    const auto mistake = command.uses_ranks && command.name != "doctor" ? launcher_mistake(team.size()) : std::nullopt;
    if (mistake) throw InputError(*mistake);
    engine::share_out_gpus(team);
    code = command.run(invocation, team);
    flush_output();
  });
  return code;
}

}  // namespace

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto& job : all_jobs()) commands.push_back(job_command(job));
  for (const auto& command : campaign_commands()) commands.push_back(command);
  commands.insert(commands.end(), {info_command(), export_command(), report_command(), doctor_command()});
  return commands;
}

ExitCode run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv,
                          std::optional<Team>& world) {
  CLI::App app("Tessera runs imaging workloads on a laptop, under mpirun or through Slurm.", "tessera");
  app.set_version_flag("--version", fmt::format("tessera {}", version()));
  app.require_subcommand(0, 1);
  std::vector<std::string> names;
  std::vector<Typed> typed(commands.size());
  for (std::size_t i = 0; i < commands.size(); ++i) {
    declare(*app.add_subcommand(commands[i].name, commands[i].help)->group(commands[i].group), commands[i], typed[i]);
    names.push_back(commands[i].name);
  }
  if (argc > 1 && argv[1][0] != '-' && std::ranges::count(names, argv[1]) == 0) {
    throw InputError(fmt::format("'{}' is not a command; did you mean '{}'?", argv[1], nearest_word(argv[1], names)));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked) {
    if (launched_rank() == 0) app.exit(asked);
    flush_output();
    return ExitCode::done;
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    const auto& subcommand = *app.get_subcommand(commands[i].name);
    if (subcommand.parsed()) return run_on_team(commands[i], checked(subcommand, commands[i], typed[i]), world);
  }
  throw InputError("name a command\n\n" + app.help());
}

}  // namespace tessera
