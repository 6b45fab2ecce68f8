#include "io/rasters/mosaic.hpp"

#include <fmt/format.h>

#include <set>

#include "app/campaign/open_campaign.hpp"
#include "app/export/formats.hpp"
#include "base/paths.hpp"

namespace tessera {

Findings export_campaign(const Call& call, const ExportOptions& options, io::OutputFiles& files) {
  using campaign::State;
  if (extension_of(call.output) != ".vrt")
    throw InputError(call.output.string() + ": a campaign is exported to a mosaic, whose name ends in .vrt");
  const OpenCampaign open(call);
  const auto survey = open.survey();
  const auto source = call.inputs.front().string();
  if (survey.count(State::done) == 0) throw InputError(source + ": has no current result; run it first");
  const auto vrt_path = files.add(call.output);
  const auto folder = Path(call.output).replace_extension();
  files.add_folder(folder);

  io::Mosaic mosaic{folder.filename()};
  std::vector<std::string> planes;
  std::string first_label;
  std::set<std::string> warnings;
  // Scenes that are georeferenced can be joined if all or none of them have a known projection.
  std::array<std::vector<io::Mosaic::Scene>, 2> by_projection;
  std::set<std::uint32_t> sources;
  for (std::size_t task = 0; task < open.entries.size(); ++task) {
    if (survey[task].state != State::done) continue;
    const ResultView result(result_of(open.campaign, open.entries[task]));
    const Export run{result, options, folder / (result.path.stem().string() + ".tif"), files, {}};
    const auto map = run.chosen(Role::map);
    const auto maps = run.maps(map);
    const auto label = label_of(open.campaign, open.entries[task]);
    if (planes.empty()) std::tie(planes, first_label) = std::tie(maps.names, label);
    if (maps.names != planes) {
      throw InputError(fmt::format(
          "{}: /{} has the planes {} for {}, but {} for {}; a mosaic needs the same in all, as from one pool", source,
          map.name, fmt::join(planes, ", "), first_label, fmt::join(maps.names, ", "), label));
    }
    if (const auto why_not = result.presentation.why_not_comparable) warnings.insert(why_not(result, map));
    if (!sources.insert(open.entries[task].source).second)
      warnings.insert("an input has results under several settings, and the last covers the others");
    const auto file = absolute(files.add(run.output));
    write_geotiff(file, maps);
    if (maps.place) by_projection[maps.place->wkt.empty() ? 0 : 1].push_back({file, run.output.stem()});
  }
  mosaic.scenes = by_projection[by_projection[1].empty() ? 0 : 1];
  if (mosaic.scenes.empty()) throw InputError(source + ": none of its scenes is georeferenced, so they make no mosaic");
  join_rasters(mosaic);
  File::open_output(vrt_path).write(0, std::as_bytes(std::span(mosaic.vrt)));
  for (const auto& scene : mosaic.scenes) {
    if (!scene.warped.empty()) files.write(folder / (scene.name + ".vrt"), scene.warped);
  }

  if (const Index unplaced = survey.count(State::done) - std::ssize(mosaic.scenes))
    warnings.insert(fmt::format(
        "the mosaic lacks {} scene(s) of no known place or projection; their GeoTIFFs are written", unplaced));
  if (const Index absent = std::ssize(open.entries) - survey.count(State::done))
    warnings.insert(fmt::format("the mosaic lacks {} task(s) that failed or are unfinished", absent));
  warnings.erase("");
  for (const auto& warning : warnings) call.warn(warning);
  auto findings = publish(files);
  findings.fields["scenes"] = mosaic.scenes.size();
  return findings;
}

}  // namespace tessera
