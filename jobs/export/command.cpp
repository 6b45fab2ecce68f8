#include "jobs/commands/command.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "jobs/export/export.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

std::vector<Parameter> export_parameters() {
  using enum Parameter::Kind;
  return {{.name = "overwrite", .kind = flag, .help = "Replace existing files"},
          {.name = "quiet", .kind = flag, .help = "Print nothing but errors"},
          {.name = "json", .kind = flag, .help = "Print the files' names as one JSON object"}};
}

Exporter exporter_for(const Path& source, const std::string& job, const Path& output) {
  std::vector<std::string> offered;
  for (const auto& family : {network_exporters()}) {
    for (const auto& exporter : family) {
      if (std::ranges::count(exporter.jobs, job) == 0) continue;
      if (std::ranges::count(exporter.extensions, lower_case(output.extension().string())) > 0) return exporter;
      offered.insert(offered.end(), exporter.extensions.begin(), exporter.extensions.end());
    }
  }
  if (offered.empty()) throw InputError(fmt::format("{}: a result of {} has nothing to export", source.string(), job));
  throw InputError(fmt::format("{}: a result of {} is exported to a name that ends in {}", output.string(), job,
                               fmt::join(offered, ", ")));
}

ExitCode run_export(const Invocation& invocation, Team& team) {
  if (!team.is_first()) return ExitCode::done;
  const auto& source = invocation.inputs.front();
  const auto& parameters = invocation.parameters;
  const io::StoredResult result(source);
  OutputFiles files(source, parameters.get<bool>("overwrite"));
  exporter_for(source, result.job(), invocation.output).write({source, result, parameters, invocation.output, files});
  const auto paths = files.publish();
  if (parameters.get<bool>("json")) {
    fmt::print("{}\n", to_text(Json{{"files", paths}}));
  } else if (!parameters.get<bool>("quiet")) {
    fmt::print("Wrote {}\n", paths.size() == 1 ? paths.front().string() : fmt::format("{} files", paths.size()));
  }
  return ExitCode::done;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .help = "Write a result or a model in another format, chosen by the extension",
          .input_names = {"RESULT"},
          .takes_output = true,
          .parameters = export_parameters(),
          .run = run_export};
}

}  // namespace tessera
