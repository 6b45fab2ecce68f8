#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/wording.hpp"
#include "engine/skipped_items.hpp"
#include "engine/stream.hpp"
#include "hsi/pool.hpp"
#include "hsi/pool_materials.hpp"
#include "io/cubes/raw_cube.hpp"
#include "jobs/band_wavelengths.hpp"
#include "jobs/pool/scenes.hpp"
#include "jobs/presentations.hpp"
#include "team/shared_folder.hpp"

namespace tessera {
namespace {

/// A result may have been made with more endmembers than the pool seeks.
constexpr Index min_extremes_per_scene = 64;

Schema pool_schema() {
  return mixture_schema() + statistics_schema() +
         Schema{dimension("scenes", "path of the scene"),
                {.name = "endmember_scene",
                 .dimensions = {"endmember"},
                 .long_name = "index into /scenes of where it is purest",
                 .units = "",
                 .indexes = "scenes"}};
}

/// One task's way from scenes to the summary.
class Pooling {
 public:
  Pooling(Run& run, const PoolOptions& options)
      : run_(run),
        options_(options),
        found_(find_scenes(run.task.inputs, run.task.output)),
        extremes_per_scene_(std::max(options.endmembers.value_or(0), min_extremes_per_scene)),
        extremes_path_(
            partial_path(run.task.scratch_folder() / (run.task.output.filename() += "pool.extremes"), run.task.owner)) {
    if (!options.grid.empty()) start(read_grid(io::SpectraSource(options.grid)));
    if (!options.endmembers) return;
    // A result in memory has no folder that the ranks are known to share.
    if (run.task.arrays) require_shared_folder(run.context.team(), run.task.scratch_folder(), run.task.owner);
    extremes_file_.emplace(File::open_output(extremes_path_));
  }
  Pooling(const Pooling&) = delete;
  Pooling& operator=(const Pooling&) = delete;
  ~Pooling() {
    std::error_code ignored;
    remove(extremes_path_, ignored);
  }

  /// Collective.
  Json run() {
    const auto& paths = found_.paths;
    // A reader fetches the next results' moments. Cubes are measured in the stage, which has the device.
    const engine::Source<PooledScene> scenes{
        .reading = {.label = "scenes",
                    .own = engine::deal(team_, std::vector<engine::Group>(paths.size())),
                    .skipped = &skipped_,
                    .readers = 1,
                    .slots = 2},
        .read = [&](Index number) { return read_scene(paths[number], run_.task, options_); }};
    engine::stream(run_.context, scenes, {},
                   [&](engine::Batch<PooledScene>& batch) { add(batch.front().number, batch.front().item); });
    auto summary = finish();
    for (const auto& warning : found_.warnings) summary["warnings"].push_back(warning);
    // No rank may remove the extremes while the first still reads them.
    team_.agree();
    return summary;
  }

 private:
  void add(Index number, PooledScene& scene) {
    const auto& path = found_.paths[number];
    if (scene.unmeasured && !skipped_.attempt(number, [&] { measure_scene(run_, options_, path, scene); })) return;
    scene.grid.name = path;
    const bool needs_histograms = options_.analysis.criterion == hsi::Criterion::id;
    if (needs_histograms && scene.histograms.empty())
      throw InputError(fmt::format("{}: has no histograms, since it was not made with --criterion id", path.string()));
    if (!options_.grid.empty()) bring_to_grid(grid_, scene);
    if (needs_histograms && scene.histograms.empty())
      throw InputError(fmt::format(
          "{}: is not on --grid, and histograms cannot be resampled; use another --criterion than id", path.string()));
    if (!pool_) start(scene.grid);
    hsi::refuse_other_grid(grid_, scene.grid);
    pool_->add(scene.moments, scene.grid, scene.histograms);
    sources_.emplace_back(scene.source.string() + scene.part, path);
    brightnesses_.emplace_back(hsi::brightness(scene.moments), path);
    if (options_.endmembers) spool_extremes(number, scene);
  }

  /// Collective.
  Json finish() {
    // NFS shows one node's writes to another once the file is closed.
    extremes_file_.reset();
    auto summary = skipped_.record(run_.result, team_, {"scenes", "scene"}, {found_.paths.begin(), found_.paths.end()});
    agree_on_scenes();
    pool_->merge(team_);
    pool_->copy_packing(grid_);
    hsi::Measurement pooled{pool_->moments()};
    const auto& moments = pooled.moments;
    if (moments.bands.empty()) throw InputError("the scenes have no usable band in common");
    if (options_.analysis.criterion == hsi::Criterion::id) pooled.histograms = pool_->histograms();
    auto warnings = summary["warnings"].get<std::vector<std::string>>();
    const auto eigen = hsi::decompose(moments);
    const auto analysis =
        hsi::analyse(team_, options_.analysis, pooled, hsi::estimate_noise(moments.covariance), eigen, warnings);
    summary.update(add_statistics(run_.result, grid_, pooled, options_.analysis, analysis, analysis.ranking));
    std::ranges::set_difference(first_indices(grid_.layout.bands), moments.bands,
                                std::back_inserter(grid_.flagged_bands = {}));
    summary.update({{"dropped_bands", grid_.flagged_bands},
                    {"exact", !moments.exact_sums.empty()},
                    {"warnings", warnings},
                    {"backend", engine::Device::backend()}});
    if (options_.endmembers && team_.is_first()) summary.update(find_materials(moments.bands, eigen));
    return summary;
  }

  void start(const Cube& grid) {
    grid_ = grid;
    grid_.read = nullptr;
    grid_.preloaded = grid_.on_gpu = nullptr;
    pool_.emplace(grid.layout.bands);
  }

  /// The scenes' extremes form a cube on disk, with a line for each scene. What is never written reads as 0.
  [[nodiscard]] Index offset_of_extreme(Index pixel) const { return bytes_of<double>(pixel * grid_.layout.bands); }
  /// After the cube comes a record for each scene: its mean, its number of pixels, and its number of extremes.
  [[nodiscard]] Index offset_of_record(Index scene) const {
    return offset_of_extreme(std::ssize(found_.paths) * extremes_per_scene_) +
           bytes_of<double>(scene * (grid_.layout.bands + 2));
  }

  void spool_extremes(Index number, const PooledScene& scene) const {
    const Index bands = grid_.layout.bands;
    const Index count = std::min(extremes_per_scene_, scene.extremes.rows());
    std::vector<double> line(count * bands);
    for (Index pixel = 0; pixel < count; ++pixel) {
      for (Index band = 0; band < scene.extremes.columns(); ++band) {
        line[pixel * bands + scene.moments.bands[band]] =
            scene.extremes(pixel, band) == 0 ? 1e-300 : scene.extremes(pixel, band);
      }
    }
    extremes_file_->write(offset_of_extreme(number * extremes_per_scene_), std::as_bytes(std::span(line)));
    std::vector<double> record(bands);
    for (std::size_t band = 0; band < scene.moments.bands.size(); ++band)
      record[scene.moments.bands[band]] = scene.moments.mean[band];
    record.insert(record.end(), {static_cast<double>(scene.moments.pixels), static_cast<double>(count)});
    extremes_file_->write(offset_of_record(number), std::as_bytes(std::span(record)));
  }

  /// An extractor takes no heed of how much ground a spectrum explains. This exchanges those that explain little.
  void prefer_cover(const File& spool, const std::vector<Index>& bands, const hsi::Eigensystems& eigen,
                    hsi::Extraction& found) const {
    const Index all_bands = grid_.layout.bands;
    const auto read_extremes = [&](Index first, Index count) {
      Matrix spectra(count, all_bands);
      spool.read(offset_of_extreme(first), std::as_writable_bytes(spectra.values()));
      return spectra.select_columns(bands);
    };
    hsi::MaterialChooser chooser(run_.context.kept<hsi::Scene>(), eigen, found.spectra.rows());
    std::vector<double> record(all_bands + 2);
    for (Index scene = 0; scene < std::ssize(found_.paths); ++scene) {
      spool.read(offset_of_record(scene), std::as_writable_bytes(std::span(record)));
      const Index first = scene * extremes_per_scene_;
      if (const auto count = static_cast<Index>(record.back()); count > 0)
        chooser.add_scene(read_extremes(first, count), select(record, bands), record[all_bands], first);
    }
    for (const auto& [material, pixel] : chooser.improve(found.spectra)) {
      const auto spectrum = read_extremes(pixel, 1);
      std::ranges::copy(spectrum.values(), found.spectra.row(material).begin());
      found.pixels[material] = pixel;
    }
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
    hsi::Brightnesses brightnesses;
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
      hsi::refuse_other_grid(*first, grid);
      std::ranges::copy(theirs["brightnesses"].get<hsi::Brightnesses>(), std::back_inserter(brightnesses));
      for (const auto& [source, input] : theirs["sources"].get<decltype(sources_)>()) {
        const auto [earlier, is_new] = inputs_by_source.emplace(source, input);
        if (!is_new)
          throw InputError(fmt::format("{} and {} are of the same cube, which would count twice; leave one out",
                                       earlier->second, input));
      }
    }
    if (!pool_) start(first.value());
    hsi::refuse_other_scale(std::move(brightnesses));
  }

  Json find_materials(const std::vector<Index>& bands, const hsi::Eigensystems& eigen) {
    run_.context.timers().begin_stage("endmembers");
    const Index scenes = std::ssize(found_.paths);
    Cube extremes = grid_;
    extremes.name = "the scenes' extreme pixels";
    extremes.layout = {scenes, extremes_per_scene_, grid_.layout.bands, SampleType::float64, true};
    extremes.scale = extremes.lines_per_read = 1;
    extremes.gains = extremes.offsets = {};
    extremes.no_data = 0;
    extremes.has_small_integers = false;
    resize_file(extremes_path_, offset_of_record(scenes));
    const auto spool = std::make_shared<File>(File::open_input(extremes_path_));
    io::attach_raw_storage(extremes, {.file = spool, .interleave = io::Interleave::bip});
    const engine::Context::Alone alone(run_.context);
    if (open_alone(run_, extremes).measure({.screens = false, .needs_full_rank = false}).moments.bands != bands)
      throw InputError(extremes.name + " are all alike in some band; ask for more --endmembers");
    auto found = run_.context.kept<hsi::Unmixer>().extract(options_.finding.settings(run_, *options_.endmembers),
                                                           first_indices(std::ssize(bands)));
    if (options_.preference == PoolOptions::Preference::cover) prefer_cover(*spool, bands, eigen, found);
    const auto matches = options_.finding.match(found.spectra, grid_, bands);
    add_endmembers(run_.result, found.spectra, matches ? matches->endmember_names() : std::vector<std::string>{});
    auto homes = found.pixels;
    for (Index& pixel : homes) pixel /= extremes_per_scene_;
    run_.result.add("endmember_scene", homes);
    Json summary = {{"endmembers", *options_.endmembers}, {"extractor", options_.finding.extractor()}};
    if (matches) summary["library"] = add_matches(run_.result, *matches);
    return summary;
  }

  Run& run_;
  const PoolOptions& options_;
  Team& team_ = run_.context.team();
  FoundScenes found_;
  Index extremes_per_scene_;
  Path extremes_path_;
  std::optional<File> extremes_file_;
  Cube grid_;
  std::optional<hsi::Pool> pool_;
  std::vector<std::pair<std::string, std::string>> sources_;  ///< with the input that each came from
  hsi::Brightnesses brightnesses_;
  engine::SkippedItems skipped_;
};

std::vector<Path> pool_files(const Task& task, const PoolOptions& options) {
  std::vector<Path> files;
  for (const auto& scene : find_scenes(task.inputs, task.output).paths)
    std::ranges::copy(io::cube_files(scene), std::back_inserter(files));
  std::ranges::copy(source_files({options.cube.mask, options.finding.library, options.cube.wavelengths, options.grid}),
                    std::back_inserter(files));
  return files;
}

void check_pool(const Task& /*task*/, const PoolOptions& options) {
  std::ignore = options.cube.request({}, {});
  if (!options.grid.empty()) read_grid(io::SpectraSource(options.grid));
  if (!options.finding.library.empty() && !options.endmembers)
    throw InputError("--library names endmembers, so it needs --endmembers N");
}

std::string describe_pool(const Json& summary) {
  return fmt::format("Pooled {} pixels of {}{}, on the {} of {} bands that all use{}\n{}",
                     summary.at("pixels_used").get<Index>(),
                     counted(summary.at("scenes").get<Index>() - failed_items(summary), "scene"),
                     summary.at("exact").get<bool>() ? ", exactly" : "", summary.at("bands_used").get<Index>(),
                     summary.at("bands").get<Index>(), describe_wavelength_range(summary), describe_findings(summary));
}

}  // namespace

Job pool_job() {
  return declare<PoolOptions>({
      .name = "pool",
      .group = "Hyperspectral",
      .help = "Merge many cubes or their results into one covariance, band ranking and set of materials",
      .input_names = {"INPUTS"},
      .last_input_repeats = true,
      .figures = {"scenes", "bands_used", "pixels_used", "virtual_dimensionality"},
      .schema = pool_schema,
      .presentation = pool_presentation,
      .files_read = pool_files,
      .check = check_pool,
      .run =
          [](Run& run, const PoolOptions& options) {
            run.context.timers().begin_stage("statistics");
            return Pooling(run, options).run();
          },
      .describe = describe_pool,
  });
}

}  // namespace tessera
