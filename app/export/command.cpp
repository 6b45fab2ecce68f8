#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/campaign/open_campaign.hpp"
#include "app/export/boxes.hpp"
#include "app/export/formats.hpp"
#include "base/paths.hpp"

namespace tessera {
namespace {

void write_tiff(const Export& run) { write_geotiff(run.files.add(run.output), run.maps(run.chosen(Role::map))); }

void write_envi(const Export& run) {
  const bool names_header = extension_of(run.output) == ".hdr";
  const auto header = run.files.add(names_header ? run.output : Path(run.output).replace_extension(".hdr"));
  write_envi_maps(header, run.files.add(names_header ? Path(run.output).replace_extension(".img") : run.output),
                  run.maps(run.chosen(Role::map)));
}

void write_pfm(const Export& run) {
  run.write_planes(run.maps(run.chosen(Role::map)), [](std::vector<float> values, ImageSize size) {
    // Middlebury's mark of a missing value.
    std::ranges::replace_if(
        values, [](float value) { return std::isnan(value); }, HUGE_VALF);
    return io::to_pfm(values, size);
  });
}

/// The job's own, then those of the roles in its schema.
std::vector<Format> formats_of(const ResultView& result) {
  auto formats = result.presentation.formats;
  const auto offer = [&](Role role, std::initializer_list<Format> more) {
    if (std::ranges::count(result.schema, role, &Dataset::role) > 0) formats.insert(formats.end(), more);
  };
  offer(Role::map, {{{".tif", ".tiff"}, write_tiff},
                    {{".hdr", ".img", ".bsq", ".dat"}, write_envi},
                    {{".png"}, write_colour_maps},
                    {{".pfm"}, write_pfm}});
  offer(Role::spectra, {{{".sli"}, write_spectral_library}, {{".csv"}, write_csv}});
  offer(Role::table, {{{".csv"}, write_csv}});
  offer(Role::boxes, {{{".png", ".mp4"}, write_drawn_images}});
  for (const auto& table : result.datasets(Role::table)) {
    if (has_positions(result, table.name)) formats.push_back({{".geojson"}, write_geojson});
  }
  return formats;
}

void export_result(const Export& run) {
  const auto& result = run.result;
  if ((run.options.max_depth || run.options.min_confidence) && result.presentation.leave_out_pixels == nullptr)
    throw InputError(
        fmt::format("{}: has no depth and no confidence, by which to leave pixels out", result.path.string()));
  std::vector<std::string> offered;
  for (const auto& [extensions, write] : formats_of(result)) {
    for (const auto& extension : extensions) {
      if (extension == extension_of(run.output)) return write(run);
      if (std::ranges::count(offered, extension) == 0) offered.push_back(extension.empty() ? "/" : extension);
    }
  }
  if (offered.empty())
    throw InputError(fmt::format("{}: a result of {} has nothing to export", result.path.string(), result.job()));
  throw InputError(fmt::format("{}: a result of {} is exported to a name that ends in {}", run.output.string(),
                               result.job(), fmt::join(offered, ", ")));
}

Findings run_export(const Call& call, const ExportOptions& options) {
  call.host.catch_signals();
  refuse_output_folder(call.inputs.front());
  io::OutputFiles files(call.inputs.front(), options.overwrite, call.team.stop());
  if (extension_of(call.inputs.front()) == ".toml") return export_campaign(call, options, files);
  export_result({ResultView(call.inputs.front()), options, call.output, files,
                 [&](const std::string& text) { call.warn(text); }});
  return publish(files);
}

}  // namespace

Findings publish(io::OutputFiles& files) {
  const auto& paths = files.publish();
  return {{{"files", paths}},
          fmt::format("Wrote {}{}\n", paths.empty() ? "no file" : paths.front().string(),
                      paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "")};
}

Command export_command() {
  return declare_command<ExportOptions, run_export>(
      {.name = "export",
       .help = "Write a result or a model in another format, chosen by the extension, or a campaign as a mosaic",
       .input_names = {"RESULT_OR_CAMPAIGN"},
       .takes_output = true});
}

}  // namespace tessera
