#include "app/manual/manual.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "app/commands/help.hpp"
#include "campaign/select.hpp"
#include "jobs/jobs.hpp"

namespace tessera::manual {
namespace {

constexpr auto generated_note = "Written from the parameter tables by `cmake --build build --target manual`.";

std::vector<Parameter> cube_flags() { return FlagGroups(info_command()).of_a_cube; }

/// "1 to 64", "from 0", or "" for any number.
std::string range_of(const Parameter& parameter) {
  const Parameter any;
  const bool has_min = parameter.min != any.min;
  const bool has_max = parameter.max != any.max;
  if (has_min && has_max) return fmt::format("{} to {}", parameter.min, parameter.max);
  if (has_min) return fmt::format("from {}", parameter.min);
  return has_max ? fmt::format("up to {}", parameter.max) : "";
}

constexpr auto opening = R"(.TH TESSERA 1 "" Tessera "User Commands"
.SH NAME
tessera \- run imaging workloads on a laptop, under mpirun or through Slurm
.SH SYNOPSIS
.nf
\fBtessera\fR JOB INPUT... \fB\-o\fR RESULT.h5 [\fB\-\-parameter\fR VALUE ...]
\fBtessera\fR \fBplan\fR|\fBrun\fR|\fBsubmit\fR|\fBstatus\fR CAMPAIGN.toml
\fBtessera\fR COMMAND \fB\-\-help\fR
.fi
.SH DESCRIPTION
Tessera spreads hyperspectral cubes, image sets and stereo video over MPI ranks and GPUs, and stores the results in HDF5.
With \fBmpirun\fR or \fBsrun\fR in front of a job, the ranks share its one task.
A campaign runs a job over many inputs and settings; there a flag is a key with underscores.
.SH OPTIONS OF EVERY JOB
)";

constexpr auto closing = R"(.SH EXIT STATUS
0 if all is done, 1 for an internal or system failure, 2 for bad usage or input, 3 if some tasks or items failed,
and 75 if it was stopped with work left.
.SH ENVIRONMENT
.TP
.B OMP_NUM_THREADS
Threads of a rank, in place of its share of the cores.
.TP
.B TESSERA_PROFILES
The folder of a site's Slurm profiles.
.SH FILES
.TP
.I ~/.config/tessera/profiles
The user's Slurm profiles.
.TP
.I PREFIX/share/tessera
Example campaigns, emulator targets, and profiles to copy.
.TP
.I PREFIX/share/doc/tessera
The manual.
.SH SEE ALSO
\fBmpirun\fR(1), \fBsbatch\fR(1)
)";

/// Text that roff takes for no request, and whose hyphens can be pasted into a shell.
std::string plain(const std::string& text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : text) escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  return escaped;
}

std::string options(const std::vector<Parameter>& parameters) {
  std::string list;
  for (const auto& parameter : parameters) {
    list += fmt::format(".TP\n\\fB{}\\fR", plain(parameter.flag()));
    if (const auto syntax = parameter.syntax(); !syntax.empty()) list += " " + plain(syntax);
    list += "\n" + plain(parameter.help) + ".\n";
    if (const auto range = range_of(parameter); !range.empty()) list += "Range: " + plain(range) + ".\n";
    if (!parameter.default_value.empty()) list += "Default: " + plain(parameter.default_value) + ".\n";
  }
  return list;
}

std::string cell(const std::string& text) {
  std::string escaped;
  for (const char letter : text) escaped += letter == '|' ? "\\|" : std::string(1, letter);
  return escaped;
}

std::string code(const std::string& text) { return text.empty() ? "" : "`" + cell(text) + "`"; }

std::string table_of(const std::vector<Parameter>& parameters) {
  if (parameters.empty()) return "";
  std::string table = "\n| Flag | Value | Default | Range | Meaning |\n|---|---|---|---|---|\n";
  for (const auto& parameter : parameters) {
    table += fmt::format("| {} | {} | {} | {} | {} |\n", code(parameter.flag()), code(parameter.syntax()),
                         code(parameter.default_value), range_of(parameter), cell(parameter.help));
  }
  return table;
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string values;
  std::string flags;
  for (const auto& command : commands) {
    names += command.name + " ";
    flags += fmt::format("      {}) words='{}", command.name, command.takes_output ? "--output " : "");
    for (const auto& parameter : command.parameters) flags += parameter.flag() + " ";
    flags += "--help' ;;\n";
    for (const auto& parameter : command.parameters) {
      if (parameter.words.empty() || parameter.takes_file) continue;
      values += fmt::format("      '{} {}') words='{}' ;;\n", command.name, parameter.flag(),
                            fmt::join(parameter.words, " "));
    }
  }
  return fmt::format(R"(# {}
# shellcheck shell=bash
_tessera() {{
  local typed=$2 previous=$3 words=
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $typed == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case "${{COMP_WORDS[1]}} $previous" in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
# Where no word fits, bash offers the names of files.
complete -o default -F _tessera tessera
)",
                     generated_note, names, flags, values);
}

std::string man_page(const std::vector<Command>& commands) {
  auto page = fmt::format(".\\\" {}\n{}{}.SH OPTIONS FOR READING A CUBE\n{}.SH COMMANDS\n", generated_note, opening,
                          options(with_common_parameters({})), options(cube_flags()));
  for (const auto& command : commands) {
    const FlagGroups flags(command);
    page += fmt::format(".SS {}\n{}.\n", plain(usage_of(command)), plain(command.help));
    if (!flags.of_a_cube.empty()) page += "It also takes the options for reading a cube.\n";
    if (const auto example = example_of(command); !example.empty())
      page += fmt::format(".PP\n.nf\nExample: {}\n.fi\n", plain(example));
    page += options(flags.own);
  }
  return page + closing;
}

std::string reference(const std::vector<Command>& commands) {
  auto page = fmt::format(R"(<!-- {} -->
# Reference

Every command and flag. In a [campaign](campaigns.md) a flag is a key with underscores: `--false-alarm` is `false_alarm`.
`N` is a whole number, `X` any number, and `SIZE` a number of bytes such as `256M`. A job's figures are the numbers of its summary
that `[select]` can name.

)",
                          generated_note);
  page += "| Group | Command | What it does |\n|---|---|---|\n";
  for (const auto& command : commands)
    page += fmt::format("| {2} | [`{0}`](#{0}) | {1} |\n", command.name, command.help, command.group);
  page += "\n## Every job\n" + table_of(with_common_parameters({}));
  page += fmt::format("\nFigures: `{}`.\n", fmt::join(campaign::figure_names(Job()), "`, `"));
  page += "\n## Reading a cube\n" + table_of(cube_flags());
  for (const auto& command : commands) {
    const FlagGroups flags(command);
    page +=
        fmt::format("\n## {}\n\n`{}`\n\n{}.{}\n", command.name, usage_of(command), command.help,
                    flags.of_a_cube.empty() ? "" : " It also takes the flags for [reading a cube](#reading-a-cube).");
    if (const auto example = example_of(command); !example.empty()) page += fmt::format("\nExample: `{}`\n", example);
    page += table_of(flags.own);
    if (const auto* job = job_of(command); job != nullptr && !job->figures.empty()) {
      page += fmt::format("\nFigures: `{}`.\n", fmt::join(job->figures, "`, `"));
    }
  }
  return page;
}

}  // namespace

std::map<std::string, std::string> generated_files() {
  const auto commands = all_commands();
  return {{"reference.md", reference(commands)},
          {"tessera.1", man_page(commands)},
          {"completion.bash", bash_completion(commands)}};
}

const Job* job_of(const Command& command) {
  const auto job = std::ranges::find(all_jobs(), command.name, &Job::name);
  return job == all_jobs().end() ? nullptr : &*job;
}

}  // namespace tessera::manual
