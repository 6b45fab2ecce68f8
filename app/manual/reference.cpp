#include <fmt/format.h>

#include "app/manual/manual.hpp"
#include "campaign/figures.hpp"

namespace tessera::manual {
namespace {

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

}  // namespace

std::string reference(const std::vector<Command>& commands) {
  auto page = fmt::format(R"(<!-- {} -->
# Reference

Every command and flag. In a [campaign](campaigns.md) a flag is a key with underscores: `--false-alarm` is `false_alarm`.
`N` is a whole number, `X` any number, and `SIZE` a number of bytes such as `256M`. A job's figures are the numbers of its summary
that `[select]` can name.

)",
                          generated_note);
  page += "| Command | What it does |\n|---|---|\n";
  for (const auto& command : commands) page += fmt::format("| [`{0}`](#{0}) | {1} |\n", command.name, command.help);
  page += "\n## Every job\n" + table_of(with_common_parameters({}));
  page += fmt::format("\nFigures: `{}`.\n", fmt::join(campaign::figure_names(Job()), "`, `"));
  for (const auto& command : commands) {
    page += fmt::format("\n## {}\n\n`{}`\n{}", command.name, usage_of(command), table_of(own_parameters(command)));
    if (const auto* job = job_of(command); job != nullptr && !job->figures.empty()) {
      page += fmt::format("\nFigures: `{}`.\n", fmt::join(job->figures, "`, `"));
    }
  }
  return page;
}

}  // namespace tessera::manual
