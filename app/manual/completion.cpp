#include <fmt/format.h>

#include "app/manual/manual.hpp"

namespace tessera::manual {

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string values;
  std::string flags;
  for (const auto& command : commands) {
    names += command.name + " ";
    flags += fmt::format("      {}) words='{}", command.name, command.takes_output ? "--output " : "");
    for (const auto& parameter : command.parameters) flags += parameter.flag() + " ";
    flags += "--help' ;;\n";
    for (const auto& parameter : own_parameters(command)) {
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

}  // namespace tessera::manual
