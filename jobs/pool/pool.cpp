#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/skipped_items.hpp"
#include "hsi/analysis.hpp"
#include "hsi/pool.hpp"
#include "hsi/spectra_check.hpp"
#include "io/cubes/raw_cube.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/pool/scenes.hpp"
#include "jobs/summary_fields.hpp"
#include "jobs/unmix/datasets.hpp"
#include "jobs/unmix/given_spectra.hpp"
#include "jobs/unmix/library_matches.hpp"
#include "jobs/unmix/request.hpp"
#include "jobs/unmix/summary.hpp"
#include "team/stop_poll.hpp"

namespace tessera {
namespace {

/// A result may have been made with more endmembers than the pool seeks.
constexpr Index min_extremes_per_scene = 64;

std::vector<Parameter> pool_parameters() {
  auto parameters = unmix_parameters();
  std::erase_if(parameters, [](const Parameter& row) {
    return std::ranges::count(std::array{"keep_bands", "write_cube", "endmembers", "shade", "constraint", "stop_after",
                                         "repeat", "reduce", "truth", "tile_lines"},
                              row.name) > 0;
  });
  parameters.insert(parameters.begin(), {.name = "endmembers",
                                         .kind = Parameter::Kind::integer,
                                         .help = "Find so many materials for the whole archive",
                                         .min = 1,
                                         .max = hsi::max_endmembers});
  return parameters;
}

void refuse_other_grid(const Cube& first, const Cube& other) {
  const auto refuse = [&](const std::string& difference) {
    throw InputError(fmt::format("{} and {} are on different wavelength grids: {}; pool them apart", first.name,
                                 other.name, difference));
  };
  if (first.layout.bands != other.layout.bands)
    refuse(fmt::format("they have {} and {} bands", first.layout.bands, other.layout.bands));
  if (first.wavelengths.empty() != other.wavelengths.empty()) refuse("only one lists its wavelengths");
  const auto some = io::in_nanometres(first.wavelengths);
  const auto others = io::in_nanometres(other.wavelengths);
  for (std::size_t band = 0; band < some.size(); ++band) {
    if (std::abs(some[band] - others[band]) > io::wavelength_tolerance_nm)
      refuse(fmt::format("band {} is at {:g} and {:g} nm", band, some[band], others[band]));
  }
}

/// Each scene's brightness, and its name.
using Brightnesses = std::vector<std::pair<double, std::string>>;

void refuse_other_scale(Brightnesses scenes) {
  std::ranges::sort(scenes);
  // Each end is held against the median; where two scenes share the middle, against the farther.
  const std::size_t last = scenes.size() - 1;
  for (const auto& [end, middle] : {std::pair{last, last / 2}, {0, last - last / 2}}) {
    const auto& [brightness, name] = scenes[end];
    const auto& [typical, typical_name] = scenes[middle];
    if (!hsi::are_on_other_scales(brightness, typical)) continue;
    throw InputError(fmt::format(
        "{} is on another scale than {}: their bright values are about {:.3g} and {:.3g}. Unmix the one whose "
        "file does not state its scale with --scale, and pool that result",
        name, typical_name, brightness, typical));
  }
}

/// One task's way from scenes to the summary.
class Pooling {
 public:
  Pooling(const Task& task, Team& team, SceneReader& reader, const hsi::Context& context)
      : task_(task),
        team_(team),
        reader_(reader),
        context_(context),
        endmembers_(task.parameters.find<Index>("endmembers")),
        extremes_per_scene_(std::max(endmembers_.value_or(0), min_extremes_per_scene)),
        extremes_path_(partial_path(task.output.string() + ".extremes", task.owner)) {
    if (endmembers_) extremes_file_.emplace(File::open_output(extremes_path_));
  }
  Pooling(const Pooling&) = delete;
  Pooling& operator=(const Pooling&) = delete;
  ~Pooling() {
    std::error_code ignored;
    remove(extremes_path_, ignored);
  }

  void add(Index number, const Path& path) {
    std::optional<PooledScene> scene;
    try {
      scene = reader_.read(path, task_, context_);
    } catch (const InputError& error) {
      return skipped_.skip(number, error.what());
    }
    scene->grid.name = path;
    if (task_.parameters.is("criterion", "id") && scene->histograms.empty()) {
      throw InputError(fmt::format("{}: has no histograms, since it was not made with --criterion id", path.string()));
    }
    if (!pool_) start(scene->grid);
    refuse_other_grid(grid_, scene->grid);
    pool_->add(scene->moments, scene->grid, scene->histograms);
    sources_.push_back({scene->source.string() + scene->part, path});
    brightnesses_.emplace_back(hsi::brightness(scene->moments), path);
    if (endmembers_) spool_extremes(number, *scene);
  }

  /// Collective.
  Json finish(const std::vector<Path>& scenes, engine::Result& file) {
    // NFS shows one node's writes to another once the file is closed.
    extremes_file_.reset();
    auto summary = skipped_.record(file, team_, {"scenes", "scene"}, {scenes.begin(), scenes.end()});
    agree_on_scenes();
    pool_->merge(team_);
    pool_->copy_packing(grid_);
    hsi::Statistics statistics;
    statistics.moments = pool_->moments();
    const auto& moments = statistics.moments;
    if (moments.bands.empty()) throw InputError("the scenes have no usable band in common");
    if (task_.parameters.is("criterion", "id")) statistics.histograms = pool_->histograms();
    const auto settings = statistics_settings(task_.parameters);
    auto warnings = summary["warnings"].get<std::vector<std::string>>();
    hsi::analyse(team_, settings, hsi::decompose_with_noise(moments), statistics, warnings);
    const auto band = add_bands(file, grid_, moments.bands);
    add_statistics(file, band, statistics, settings, select(moments.bands, statistics.ranking));
    add_raw_moments(file, band, grid_, statistics);
    std::ranges::set_difference(first_indices(grid_.layout.bands), moments.bands,
                                std::back_inserter(grid_.flagged_bands = {}));
    summary.update(statistics_fields(grid_, statistics, task_.parameters));
    summary.update(
        {{"dropped_bands", grid_.flagged_bands}, {"exact", !moments.exact_sums.empty()}, {"warnings", warnings}});
    summary.update(machine_fields(engine::Device::backend(), team_));
    if (endmembers_ && team_.is_first()) summary.update(find_materials(std::ssize(scenes), moments.bands, band, file));
    return summary;
  }

 private:
  void start(const Cube& grid) {
    grid_ = grid;
    grid_.read = nullptr;
    pool_.emplace(grid.layout.bands);
  }

  /// The scenes' extremes form a cube on disk, with a line for each scene. What is never written reads as 0.
  void spool_extremes(Index number, const PooledScene& scene) const {
    const Index bands = grid_.layout.bands;
    std::vector<double> line(std::min(extremes_per_scene_, scene.extremes.rows()) * bands);
    for (Index pixel = 0; pixel < std::ssize(line) / bands; ++pixel) {
      for (Index band = 0; band < scene.extremes.columns(); ++band) {
        line[pixel * bands + scene.moments.bands[band]] =
            scene.extremes(pixel, band) == 0 ? 1e-300 : scene.extremes(pixel, band);
      }
    }
    extremes_file_->write(bytes_of<double>(number * extremes_per_scene_ * bands), std::as_bytes(std::span(line)));
  }

  /// Collective. Holds the ranks' grids against one another, and refuses a scene that would count twice or is on
  /// another scale.
  void agree_on_scenes() {
    const Json own = {{"name", grid_.name},
                      {"bands", grid_.layout.bands},
                      {"wavelengths", grid_.wavelengths},
                      {"units", grid_.wavelength_units},
                      {"sources", sources_},
                      {"brightnesses", brightnesses_}};
    Brightnesses brightnesses;
    std::optional<Cube> first;
    std::map<std::string, std::string> inputs_by_source;
    for (const auto& text : team_.gather(to_text(own))) {
      const auto theirs = Json::parse(text);
      Cube grid;
      grid.name = theirs["name"];
      grid.layout.bands = theirs["bands"];
      grid.wavelengths = theirs["wavelengths"].get<std::vector<double>>();
      grid.wavelength_units = theirs["units"];
      if (grid.layout.bands == 0) continue;
      if (!first) first = grid;
      refuse_other_grid(*first, grid);
      std::ranges::copy(theirs["brightnesses"].get<Brightnesses>(), std::back_inserter(brightnesses));
      for (const auto& [source, input] : theirs["sources"].get<decltype(sources_)>()) {
        const auto [earlier, is_new] = inputs_by_source.emplace(source, input);
        if (!is_new)
          throw InputError(fmt::format("{} and {} are of the same cube, which would count twice; leave one out",
                                       earlier->second, input));
      }
    }
    if (!pool_) start(first.value());
    refuse_other_scale(std::move(brightnesses));
  }

  Json find_materials(Index scenes, const std::vector<Index>& bands, const Dimension& band, engine::Result& file) {
    context_.timers.begin_stage("endmembers");
    Cube extremes = grid_;
    extremes.name = "the scenes' extreme pixels";
    extremes.layout = {scenes, extremes_per_scene_, grid_.layout.bands, SampleType::float64, true};
    extremes.scale = extremes.lines_per_read = 1;
    extremes.gains = extremes.offsets = {};
    extremes.no_data = 0;
    extremes.has_small_integers = false;
    resize_file(extremes_path_, scenes * extremes.layout.line_bytes());
    io::attach_raw_storage(extremes, {.file = std::make_shared<File>(File::open_input(extremes_path_)),
                                      .interleave = io::Interleave::bip});
    auto& unmixer = reader_.unmixer();
    unmixer.open(extremes, context_);
    const auto used = unmixer.measure({.false_alarms = {}, .needs_full_rank = false, .screens = false}).moments.bands;
    if (used != bands) throw InputError(extremes.name + " are all alike in some band; ask for more --endmembers");
    const auto found =
        unmixer.extract(extraction_settings(task_.parameters, *endmembers_), first_indices(std::ssize(used)));
    std::optional<LibraryMatches> matches;
    if (const auto library = task_.parameters.find<std::string>("library")) {
      const io::SpectraSource source(*library);
      matches.emplace(found.spectra, source.path, read_spectra_for(source, grid_, bands),
                      task_.parameters.get<double>("max_angle"));
    }
    const auto endmember =
        add_endmembers(file, band, found.spectra, matches ? matches->endmember_names() : std::vector<std::string>{});
    std::vector<Index> homes;
    for (const Index pixel : found.pixels) homes.push_back(pixel / extremes_per_scene_);
    file.add({"endmember_scene", {endmember}, "index into /scenes of where it is purest", ""}, homes);
    Json summary = {{"endmembers", *endmembers_}, {"extractor", task_.parameters.get<std::string>("extractor")}};
    if (matches) summary["library"] = matches->add_to(file, endmember);
    return summary;
  }

  const Task& task_;
  Team& team_;
  SceneReader& reader_;
  const hsi::Context& context_;
  std::optional<Index> endmembers_;
  Index extremes_per_scene_;
  Path extremes_path_;
  std::optional<File> extremes_file_;
  Cube grid_;
  std::optional<hsi::Pool> pool_;
  std::vector<std::pair<std::string, std::string>> sources_;  ///< with the input that each came from
  Brightnesses brightnesses_;
  engine::SkippedItems skipped_;
};

class PoolRunner : public Runner {
 public:
  explicit PoolRunner(Team& team) : team_(team), reader_(team.placement()), writer_(team, "pool") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("statistics");
      const auto found = find_scenes(task.inputs, task.output);
      const auto& scenes = found.paths;
      Progress silent;
      const hsi::Context context{timers, silent, [&] { return File::scratch(folder_of(task.output)); },
                                 team_.memory_budget_bytes(task.parameters)};
      Pooling pooling(task, team_, reader_, context);
      progress.begin("scenes", divide_up(std::ssize(scenes), team_.size()));
      StopPoll stop_poll(team_);
      for (Index first = 0; first < std::ssize(scenes); first += team_.size(), progress.advance()) {
        stop_poll.poll();
        if (const Index number = first + team_.rank(); number < std::ssize(scenes)) pooling.add(number, scenes[number]);
      }
      auto summary = pooling.finish(scenes, file);
      for (const auto& warning : found.warnings) summary["warnings"].push_back(warning);
      // No rank may remove the extremes while the first still reads them.
      team_.agree();
      return summary;
    });
  }

 private:
  Team& team_;
  SceneReader reader_;
  io::ResultWriter writer_;
};

std::vector<Path> files_read(const Task& task) {
  std::vector<Path> files;
  for (const auto& scene : find_scenes(task.inputs, task.output).paths)
    std::ranges::copy(io::cube_files(scene), std::back_inserter(files));
  for (const char* name : {"mask", "library"}) {
    if (const auto path = task.parameters.find<std::string>(name))
      std::ranges::copy(io::cube_files(io::SpectraSource(*path).path), std::back_inserter(files));
  }
  return files;
}

void check(const Task& task) {
  const CubeInput checked({}, task.parameters, {});
  if (task.parameters.find<std::string>("library") && !task.parameters.find<Index>("endmembers"))
    throw InputError("--library names endmembers, so it needs --endmembers N");
}

std::string describe(const Json& summary) {
  return fmt::format("Pooled {} pixels of {} scenes{}, on the {} of {} bands that all use\n{}",
                     summary.at("pixels_used").get<Index>(), summary.at("scenes").get<Index>() - failed_items(summary),
                     summary.at("exact").get<bool>() ? ", exactly" : "", summary.at("bands_used").get<Index>(),
                     summary.at("bands").get<Index>(), describe_findings(summary));
}

}  // namespace

Job pool_job() {
  return {.name = "pool",
          .help = "Merge many cubes or their results into one covariance, band ranking and set of materials",
          .input_names = {"INPUTS"},
          .last_input_repeats = true,
          .parameters = pool_parameters(),
          .figures = {"scenes", "bands_used", "pixels_used", "virtual_dimensionality"},
          .files_read = files_read,
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = check,
          .make_runner = [](Team& team) { return std::make_unique<PoolRunner>(team); },
          .describe = describe};
}

}  // namespace tessera
