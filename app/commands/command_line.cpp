#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <map>

#include "app/commands/command.hpp"
#include "app/commands/help.hpp"
#include "app/commands/terminal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "base/wording.hpp"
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
  for (std::size_t i = 0; i < typed.inputs.size(); ++i) app.add_option(command.input_names[i], typed.inputs[i]);
  if (command.last_input_repeats) app.add_option("MORE", typed.further_inputs);
  if (command.takes_output) app.add_option("-o,--output", typed.output);
  for (const auto& parameter : command.parameters) {
    if (parameter.kind == Parameter::Kind::flag) {
      app.add_flag(parameter.flag());
      continue;
    }
    auto* option = app.add_option(parameter.flag(), typed.values[parameter.name]);
    if (!parameter.is_list()) option->allow_extra_args(false);
  }
}

/// The end of a message about missing or surplus arguments.
std::string how_to_call(const Command& command) {
  const auto example = example_of(command);
  return fmt::format("\nUsage:   {} [OPTIONS]{}", usage_of(command), example.empty() ? "" : "\nExample: " + example);
}

/// People also type the name of a method, such as pca, for the command that has it.
void refuse_unknown_command(const std::vector<Command>& commands, const std::string& typed) {
  std::vector<std::string> names{"--help", "--version"};
  if (typed == "-h" || std::ranges::count(names, typed) + std::ranges::count(commands, typed, &Command::name) > 0)
    return;
  for (const auto& command : commands) {
    names.push_back(command.name);
    for (const auto& parameter : command.parameters) {
      if (parameter.name == "method" && std::ranges::count(parameter.words, typed) > 0)
        throw InputError(
            fmt::format("'{0}' is not a command, but a method: tessera {1} --method {0}", typed, command.name));
    }
  }
  throw InputError(
      fmt::format("'{}' is not a command{}", typed, did_you_mean(typed, names, "; tessera --help lists them")));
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
    const auto close = close_word(name, flags);
    throw InputError(
        fmt::format("{} has no flag {}; {}", command.name, name,
                    close ? "did you mean " + *close + "?" : "tessera " + command.name + " --help lists them"));
  }
  if (!extras.empty()) {
    throw InputError(fmt::format("{} takes {}, so '{}' is one too many{}", command.name,
                                 counted(std::ssize(typed.inputs), "input"), extras.front(), how_to_call(command)));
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
      throw InputError(fmt::format("{} needs {}{}", command.name, command.input_names[i], how_to_call(command)));
    invocation.inputs.emplace_back(typed.inputs[i]);
  }
  invocation.inputs.insert(invocation.inputs.end(), typed.further_inputs.begin(), typed.further_inputs.end());
  if (command.takes_output && typed.output.empty())
    throw InputError(command.name + " needs -o FILE, the file to write" + how_to_call(command));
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
  CLI::App app("", "tessera");
  app.set_version_flag("--version", fmt::format("tessera {}", version()));
  app.require_subcommand(0, 1);
  app.formatter_fn([&](const CLI::App* asked, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
    const auto command = std::ranges::find(commands, asked->get_name(), &Command::name);
    return command == commands.end() ? program_help(commands) : command_help(*command);
  });
  std::vector<Typed> typed(commands.size());
  for (std::size_t i = 0; i < commands.size(); ++i)
    declare(*app.add_subcommand(commands[i].name), commands[i], typed[i]);
  if (argc > 1) refuse_unknown_command(commands, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked) {
    if (launched_rank() == 0) app.exit(asked);
    flush_output();
    return ExitCode::done;
  } catch (const CLI::ArgumentMismatch& error) {
    // CLI11 says "--seed: 1 required TEXT missing".
    const std::string_view message = error.what();
    if (!message.ends_with(" missing")) throw InputError(error.what());
    throw InputError(fmt::format("{}: needs a value", split(message, ':').front()));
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
