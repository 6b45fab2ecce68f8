#include "jobs/pool/scenes.hpp"

#include <fmt/core.h>

#include <set>

#include "base/folders.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "campaign/glob.hpp"
#include "hsi/pool.hpp"
#include "io/cubes/band_list.hpp"
#include "io/file_format.hpp"
#include "jobs/campaign_results.hpp"
#include "jobs/cube_cache.hpp"

namespace tessera {
namespace {

/// A cube's data file is found through its header, and `synth`'s truth is no scene.
bool names_a_scene(const Path& path) {
  const auto name = lower_case(path.filename().string());
  return !name.ends_with(".truth.h5") &&
         std::ranges::any_of(std::array{".hdr", ".h5", ".hdf5", ".he5", ".nc", ".mat", ".tif", ".tiff", ".lan", ".npy",
                                        ".vrt", ".lbl", ".zarr"},
                             [&](const char* extension) { return name.ends_with(extension); });
}

/// A Zarr store is a folder, for which each of its files stands.
Path scene_holding(const Path& file) {
  Path start;
  for (const auto& part : file) {
    if ((start /= part).extension() == ".zarr" && io::is_zarr_folder(start)) break;
  }
  return start;
}

bool is_result(const Path& path) {
  return io::format_of(path) == io::FileFormat::hdf5 &&
         !io::Hdf5Reader(path).text_attribute("/", "tessera_version").empty();
}

std::string part_in(const Json& parameters) {
  return to_text(
      Json{parameters.value("variable", Json()), parameters.value("window", Json()), parameters.value("mask", Json())});
}

}  // namespace

FoundScenes find_scenes(const std::vector<Path>& inputs, const Path& output) {
  std::vector<std::string> warnings;
  std::vector<Path> scenes;
  std::set<Path> seen = {output.empty() ? output : weakly_canonical(output)};
  const auto add = [&](const Path& path) {
    if (seen.insert(io::cube_identity(path)).second) scenes.push_back(path);
  };
  for (const auto& input : inputs) {
    std::vector<Path> found = {input};
    const bool names_folder = is_folder(input);
    if (const auto current = names_folder ? campaign_results_in(input) : std::nullopt) {
      found = current->files;
      if (found.empty())
        throw InputError(
            fmt::format("{}: no task of this campaign is done; `tessera plan` says why, and `run --adopt` accepts the "
                        "results of a copied archive",
                        input.string()));
      if (current->failed + current->unfinished > 0) {
        warnings.push_back(
            fmt::format("{}: {} of the campaign's tasks failed and {} are unfinished, so their scenes are not pooled",
                        input.string(), current->failed, current->unfinished));
      }
    } else if (names_folder && !io::is_zarr_folder(input)) {
      found = files_below(input);
      std::ranges::transform(found, found.begin(), scene_holding);
      found.erase(std::unique(found.begin(), found.end()), found.end());
      std::erase_if(found, std::not_fn(names_a_scene));
    } else if (!names_folder && !is_file(input) && has_wildcards(input.native())) {
      const auto matches = campaign::glob(".", input, output);
      found.assign(matches.begin(), matches.end());
    } else if (!names_folder) {
      File::open_input(input);
    }
    if (found.empty()) throw InputError(fmt::format("{}: holds no cube and no result", input.string()));
    std::ranges::for_each(found, add);
  }
  if (scenes.empty())
    throw InputError(fmt::format("{}: is the only input; give the result another name", output.string()));
  return {scenes, warnings};
}

Cube read_grid(const io::SpectraSource& source) {
  // A result's /wavelength lacks the bands that it did not use.
  const bool has_moments =
      source.variable.empty() && is_result(source.path) && io::StoredResult(source.path).has("moments/wavelength");
  auto list = io::read_band_list(source.path, has_moments ? "/moments/wavelength" : source.variable);
  io::CubeFile file;
  auto& grid = file.cube;
  grid.name = source.path;
  grid.layout = {1, 1, std::ssize(list.wavelengths)};
  with_prefix(grid.name, [&] { io::check_limits(grid.layout); });
  io::set_wavelengths(file, std::move(list.wavelengths), list.units, std::move(list.widths));
  if (grid.wavelengths.empty() || std::ranges::any_of(grid.wavelengths, [](double value) { return !(value > 0); }))
    throw InputError(fmt::format("{}: holds no wavelengths of bands, so it cannot be the --grid", grid.name));
  if (in_nanometres(grid.wavelengths) != grid.wavelengths) {
    for (double& width : grid.widths) width *= 1e3;
    grid.wavelengths = in_nanometres(grid.wavelengths);
  }
  grid.wavelength_units = "nm";
  return grid;
}

void bring_to_grid(const Cube& grid, PooledScene& scene) {
  if (hsi::grid_difference(grid, scene.grid).empty()) return;
  const auto name = scene.grid.name;
  if (scene.grid.wavelengths.empty())
    throw InputError(fmt::format(
        "{}: has no wavelengths, so --grid cannot apply; unmix it with --wavelengths, and pool that result", name));
  const hsi::GridMap map(scene.grid, scene.moments.bands, grid);
  if (map.bands.empty())
    throw InputError(fmt::format("{}: has usable bands at none of the wavelengths of {}", name, grid.name));
  scene.moments = map.resampled(scene.moments);
  if (scene.extremes.rows() > 0) scene.extremes = linalg::multiply(scene.extremes, map.weights);
  scene.histograms.clear();
  scene.grid = grid;
  scene.grid.name = name;
}

hsi::Scene& open_alone(Run& run, const Cube& cube) {
  auto& scene = run.context.kept<hsi::Scene>();
  scene.open(cube, {.scratch_folder = run.task.scratch_folder(), .shows_progress = false});
  return scene;
}

void measure_scene(Run& run, const PoolOptions& options, const Path& path, PooledScene& scene) {
  const engine::Context::Alone alone(run.context);
  const auto measure = [&] {
    auto request = scene.unmeasured->request(scene.grid.name, run.task.scratch_folder());
    request.memory_bytes = run.common.memory.value_or(request.memory_bytes);
    run.context.kept<hsi::Scene>().release_budget();
    auto& cache = run.context.kept<CubeCache>();
    request.chunk_cache = [&](const io::CacheNeeds& needs) { return cache.provide(needs, request); };
    const auto file = scene.unmeasured->open(request);
    if (!file.decode_ahead) cache.release();
    scene.grid = file.cube;
    auto& open = open_alone(run, scene.grid);
    if (file.decode_ahead) cache.fill(file, open.strip().lines, open.progress());
    const auto& measured = open.measure({.screens = options.cube.screens,
                                         .needs_full_rank = false,
                                         .needs_histograms = options.analysis.criterion == hsi::Criterion::id,
                                         .needs_eigensystems = options.endmembers.has_value()});
    scene.moments = measured.moments;
    scene.histograms = measured.histograms;
    if (!options.endmembers) return;
    // A scene seldom holds every material, and its spare corners are noise, which the archive's extraction averages.
    const auto settings = options.finding.settings(run, std::min(*options.endmembers, open.eigensystems().rank()));
    scene.extremes =
        run.context.kept<hsi::Unmixer>().extract(settings, first_indices(std::ssize(scene.moments.bands))).spectra;
  };
  scene.grid.name == path ? measure() : with_prefix(path, measure);
}

PooledScene read_scene(const Path& path, const Task& task, const PoolOptions& options) {
  if (!is_result(path)) {
    PooledScene scene{{}, io::cube_identity(path), part_in(task.parameters.to_json()), {}, options.cube};
    scene.grid.name = path;
    return scene;
  }
  const io::StoredResult result(path, {"unmix", "pool"}, "the statistics of a scene");
  const auto parameters = result.json_attribute("parameters");
  const Path cube = result.job() == "unmix" ? Path(result.text_attribute("source")) : path;
  PooledScene scene{read_moments(result), io::cube_identity(cube), part_in(parameters)};
  if (!options.endmembers) return scene;

  if (result.has("endmembers") && result.json_attribute("summary").value("extractor", "") != "given") {
    const auto values = result.doubles("endmembers", {io::any_extent, std::ssize(scene.moments.bands)});
    scene.extremes = Matrix(result.shape("endmembers").front(), std::ssize(scene.moments.bands));
    std::ranges::copy(values, scene.extremes.values().begin());
    if (result.json_attribute("summary").value("shade", false))
      scene.extremes = scene.extremes.select_rows(first_indices(scene.extremes.rows() - 1));
    return scene;
  }
  if (result.job() != "unmix" || !stamp_of(cube).exists()) {
    throw InputError(fmt::format(
        "{}: has no endmembers, and no cube to find them in; make it with --endmembers and --stop-after endmembers",
        path.string()));
  }
  scene.grid.name = cube;
  scene.unmeasured = with_prefix(path, [&] {
    return options_from<CubeInput>({parameters_of<CubeInput>(), parameters});
  });
  return scene;
}

}  // namespace tessera
