#include "app/commands/command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/export/export.hpp"
#include "app/export/stereo_pixels.hpp"
#include "base/paths.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

std::vector<Parameter> export_parameters() {
  using enum Parameter::Kind;
  std::vector<Parameter> own = {
      {.name = "dataset",
       .kind = text,
       .help =
           "The map or table to write. Default: the main one. For detections in .json, results is COCO's bare array"},
      {.name = "index", .kind = integer, .help = "Write only this plane or frame of a map, counted from 0", .min = 0},
      {.name = "colour", .kind = flag, .help = "Write disparity to a PNG as a picture, not as KITTI's 16 bits"}};
  std::ranges::copy(stereo_pixel_flags(), std::back_inserter(own));
  std::ranges::copy(OutputFiles::flags(), std::back_inserter(own));
  return own;
}

Exporter exporter_for(const Path& source, const std::string& job, const Path& output) {
  std::vector<std::string> offered;
  for (const auto& family :
       {map_exporters(), spectra_exporters(), finding_exporters(), table_exporters(), network_exporters()}) {
    for (const auto& exporter : family) {
      if (std::ranges::count(exporter.jobs, job) == 0) continue;
      if (std::ranges::count(exporter.extensions, extension_of(output)) > 0) return exporter;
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
  check_stereo_pixel_flags(source, result, parameters);
  OutputFiles files(source, parameters);
  exporter_for(source, result.job(), invocation.output).write({source, result, parameters, invocation.output, files});
  files.publish();
  return ExitCode::done;
}

}  // namespace

std::string Export::extension() const { return extension_of(output); }

std::optional<std::string> Export::dataset() const {
  const auto name = parameters.find<std::string>("dataset");
  return name && name->starts_with('/') ? name->substr(1) : name;
}

Path Export::output_named(std::string part) const {
  std::ranges::replace(part, '/', '_');
  return Path(output).replace_filename(output.stem().string() + "_" + part + output.extension().string());
}

Command export_command() {
  return {.name = "export",
          .help = "Write a result or a model in another format, chosen by the extension",
          .input_names = {"RESULT"},
          .takes_output = true,
          .parameters = export_parameters(),
          .run = run_export};
}

}  // namespace tessera
