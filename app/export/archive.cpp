#include <fmt/format.h>

#include <set>

#include "app/campaign/open_campaign.hpp"
#include "app/export/formats.hpp"
#include "base/paths.hpp"
#include "base/wording.hpp"
#include "campaign/select.hpp"
#include "io/rasters/mosaic.hpp"

namespace tessera {
namespace {

using campaign::State;

/// A mosaic has room for one result of each scene, so of a sweep it takes the best setting's.
std::vector<std::size_t> exported_tasks(const campaign::Survey& survey, bool is_mosaic) {
  std::vector<std::size_t> tasks;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state == State::done) tasks.push_back(task);
  }
  const auto& selection = survey.campaign().selection;
  if (!is_mosaic || !selection) return tasks;
  if (const auto best = choose(survey, *selection).best)
    std::erase_if(tasks, [&](std::size_t task) { return survey.entries()[task].setting != *best; });
  return tasks;
}

/// Both of these return how many of the tasks' results have a known place.
Index write_all_regions(const Call& call, const ExportOptions& options, const campaign::Survey& survey,
                        const std::vector<std::size_t>& tasks, io::OutputFiles& files) {
  GeoJsonWriter writer(files.start(call.output));
  Index placed = 0;
  for (const auto task : tasks) {
    files.stop.throw_if_set();
    const auto& entry = survey.entries()[task];
    const ResultView result(result_of(survey.campaign(), entry));
    if (writer.add({result, options, call.output, files, {}}, {{"task", label_of(survey.campaign(), entry)}})) ++placed;
  }
  writer.finish();
  return placed;
}

Index write_mosaic(const Call& call, const ExportOptions& options, const campaign::Survey& survey,
                   const std::vector<std::size_t>& tasks, io::OutputFiles& files) {
  const auto vrt_path = files.add(call.output);
  const auto folder = Path(call.output).replace_extension();
  const auto inside = (weakly_canonical(absolute(folder)) / "").string();
  for (const auto& entry : survey.entries()) {
    for (const auto& input : inputs_of(survey.campaign(), entry)) {
      if (std::error_code ignored; !weakly_canonical(input, ignored).string().starts_with(inside)) continue;
      throw InputError(
          fmt::format("{}: its scenes would go into {}/, among the campaign's inputs; give it another name",
                      call.output.string(), folder.string()));
    }
  }
  files.add_folder(folder);

  io::Mosaic mosaic{folder.filename()};
  std::vector<std::string> planes;
  std::string first_label;
  // Scenes that are georeferenced can be joined if all or none of them have a known projection.
  std::array<std::vector<io::Mosaic::Scene>, 2> by_projection;
  std::set<std::uint32_t> sources;
  for (const auto task : tasks) {
    const ResultView result(result_of(survey.campaign(), survey.entries()[task]));
    const Export run{result, options, folder / (result.path.stem().string() + ".tif"), files, {}};
    const auto map = run.chosen(Role::map);
    const auto maps = run.maps(map);
    const auto label = label_of(survey.campaign(), survey.entries()[task]);
    if (planes.empty()) std::tie(planes, first_label) = std::tie(maps.names, label);
    if (maps.names != planes) {
      throw InputError(fmt::format(
          "{}: /{} has the planes {} for {}, but {} for {}; a mosaic needs the same in all, as from one pool",
          call.inputs.front().string(), map.name, fmt::join(planes, ", "), first_label, fmt::join(maps.names, ", "),
          label));
    }
    if (!sources.insert(survey.entries()[task].source).second) {
      throw InputError(call.inputs.front().string() +
                       ": a scene has results under several settings, and a mosaic has room for one; give the campaign "
                       "a [select] that chooses one, or no sweep");
    }
    if (const auto why_not = result.presentation.why_not_comparable; why_not != nullptr && sources.size() > 1) {
      if (const auto cause = why_not(result, map); !cause.empty())
        throw InputError(fmt::format("{}: {}", call.inputs.front().string(), cause));
    }
    const auto file = absolute(files.add(run.output));
    write_geotiff(file, maps);
    if (maps.place) by_projection[maps.place->wkt.empty() ? 0 : 1].push_back({file, run.output.stem()});
  }
  mosaic.scenes = by_projection[by_projection[1].empty() ? 0 : 1];
  if (mosaic.scenes.empty()) return 0;
  join_rasters(mosaic);
  File::open_output(vrt_path).write(0, std::as_bytes(std::span(mosaic.vrt)));
  for (const auto& scene : mosaic.scenes) {
    if (!scene.warped.empty()) files.write(folder / (scene.name + ".vrt"), scene.warped);
  }
  return std::ssize(mosaic.scenes);
}

}  // namespace

Findings export_campaign(const Call& call, const ExportOptions& options, io::OutputFiles& files) {
  const bool is_mosaic = extension_of(call.output) == ".vrt";
  if (!is_mosaic && extension_of(call.output) != ".geojson")
    throw InputError(call.output.string() +
                     ": a campaign is exported to a name that ends in .vrt for its maps, or .geojson for its regions");
  const OpenCampaign open(call);
  const auto survey = open.survey();
  const Index done = survey.count(State::done);
  if (done == 0) throw InputError(call.inputs.front().string() + ": has no current result; run it first");
  const auto tasks = exported_tasks(survey, is_mosaic);
  const Index placed = (is_mosaic ? write_mosaic : write_all_regions)(call, options, survey, tasks, files);
  if (placed == 0)
    throw InputError(call.inputs.front().string() + ": none of its scenes is georeferenced, so they cannot be joined");
  const auto name = call.output.filename().string();
  if (const Index unplaced = std::ssize(tasks) - placed)
    call.warn(fmt::format("{} lacks {} of no known place or projection", name, counted(unplaced, "scene")));
  if (const Index absent = std::ssize(open.entries) - done)
    call.warn(fmt::format("{} lacks {} that failed or did not finish", name, counted(absent, "task")));
  auto findings = publish(files);
  findings.fields["scenes"] = placed;
  return findings;
}

}  // namespace tessera
