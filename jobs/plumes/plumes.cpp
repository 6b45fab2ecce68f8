#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "hsi/plumes/column_filter.hpp"
#include "io/gases/gas_tables.hpp"
#include "jobs/band_wavelengths.hpp"
#include "jobs/cube_job.hpp"
#include "jobs/presentations.hpp"
#include "jobs/regions.hpp"

namespace tessera {
namespace {

struct PlumesOptions {
  Path absorption;
  Path noise;
  std::string background_mask;
  NumberOr<Index> pool_columns{.text = "auto"};
  hsi::plumes::FilterSettings filter;
  /// Noise passes three deviations in one pixel of 740, but hardly ever in so many that touch.
  RegionOptions regions{.min_pixels = 8};
  CubeOptions cube;

  void declare(Fields& fields) {
    fields.add("absorption", absorption,
               "The gas: a table of radiances under several concentrations, or a unit absorption");
    fields.add("noise", noise,
               "The sensor's noise by wavelength, for /uncertainty. Default: estimate it from the cube");
    fields.add("background_mask", background_mask,
               "One band of the cube's size; pixels where it is not 0 are scored, but are no background",
               {.takes_file = true});
    fields.add("pool_columns", pool_columns,
               "Neighbouring columns that share a background. auto: 1, unless that has under 2 pixels for each band",
               {.min = 1, .words = {"auto", "all"}});
    fields.add("albedo", filter.albedo, "Divide each pixel's enhancement by its brightness");
    fields.add("iterations", filter.iterations, "Times that the background is measured again without the plumes",
               {.min = 0, .max = 100});
    regions.declare(fields);
    cube.declare(fields);
  }

  [[nodiscard]] std::vector<std::string> other_files() const {
    return {absorption, noise, background_mask, regions.truth};
  }
};

Schema plumes_schema() {
  const auto map = [](const char* name, const char* long_name, const char* units, const char* title) {
    return Dataset{name, {"y", "x"}, long_name, units, Role::map, SampleType::float32, title};
  };
  const auto curve = [](const char* name, const char* long_name, const char* units, const char* title) {
    return Dataset{name, {"band"}, long_name, units, Role::spectra, SampleType::float32, title, "", "wavelength"};
  };
  return Schema{
             map("enhancement", "gas above the background", "ppm m", "Enhancement"),
             map("sensitivity", "share of the pixel's gas that its enhancement shows", "1", "Sensitivity"),
             map("uncertainty", "standard deviation of the enhancement over the sensitivity, from the sensor's noise",
                 "ppm m", "Uncertainty"),
             curve("unit_absorption", "change in the logarithm of the radiance", "1/(ppm m)", "Unit absorption"),
             curve("noise", "standard deviation of the noise at the background's mean radiance", "1", "Noise")} +
         regions_schema("ppm m") + cube_schema();
}

/// The gas's absorption in each of a cube's bands, and the bands to search in.
struct GasBands {
  std::vector<double> wavelengths_nm;
  std::vector<double> absorption;
  std::vector<Index> used;
  bool assumes_widths = false;
};

GasBands gas_bands(const Cube& cube, const PlumesOptions& options) {
  if (options.absorption.empty())
    throw InputError("--absorption is missing; give a table of radiances under the gas, or its unit absorption");
  if (cube.wavelengths.empty()) throw InputError(fmt::format("{}: has no wavelengths; give --wavelengths", cube.name));
  hsi::plumes::SensorBands sensor{io::in_nanometres(cube.wavelengths), cube.widths};
  for (double& width : sensor.widths_nm) width *= sensor.centres_nm.front() / cube.wavelengths.front();
  const bool has_widths = !cube.widths.empty() && std::ranges::min(cube.widths) > 0;
  if (!has_widths) sensor.widths_nm = hsi::plumes::band_spacings(sensor.centres_nm);
  const auto table = io::read_gas_table(options.absorption);
  GasBands gas{sensor.centres_nm, unit_absorption(table, sensor), first_indices(cube.layout.bands),
               !has_widths && !table.concentrations.empty()};
  std::erase_if(gas.used, [&](Index band) {
    return std::isnan(gas.absorption[band]) || std::ranges::binary_search(cube.flagged_bands, band);
  });
  const auto absorbs = [&](Index band) { return gas.absorption[band] < 0; };
  if (std::ranges::none_of(gas.used, absorbs)) {
    throw InputError(fmt::format("{}: goes from {:.0f} to {:.0f} nm, and shows no absorption in the usable bands of {}",
                                 options.absorption.string(), table.wavelengths_nm.front(), table.wavelengths_nm.back(),
                                 cube.name));
  }
  auto in_windows = gas.used;
  std::erase_if(in_windows, [&](Index band) { return !hsi::plumes::is_in_methane_window(gas.wavelengths_nm[band]); });
  if (options.cube.use_bands.empty() && std::ranges::any_of(in_windows, absorbs)) gas.used = in_windows;
  return gas;
}

Index columns_to_pool(const io::CubeFile& file, Index bands, const NumberOr<Index>& asked) {
  const auto& layout = file.cube.layout;
  // ENVI gives an arbitrary grid from (0, 0) to an image that has no place.
  const bool is_orthorectified = file.place && (!file.place->wkt.empty() || file.place->transform[0] != 0);
  if (is_orthorectified && asked.text != "all" && asked.number.value_or(1) == 1) {
    throw InputError(
        fmt::format("{}: is orthorectified, so its columns are not the sensor's; give the swath, or "
                    "--pool-columns all",
                    file.cube.name));
  }
  if (asked.text == "all") return layout.samples;
  return std::min(layout.samples, asked.number.value_or(divide_up(hsi::min_pixels_per_band * bands, layout.lines)));
}

void refuse_reflectance(const Cube& cube, const std::vector<double>& wavelengths_nm, const std::vector<double>& mean) {
  if (!hsi::plumes::is_surface_reflectance(wavelengths_nm, mean)) return;
  throw InputError(
      fmt::format("{}: lacks the air's absorption by carbon dioxide at 2060 nm, so it is surface reflectance, whose "
                  "retrieval distorts a gas's absorption; give the radiance (Level 1B)",
                  cube.name));
}

void check_plumes(const Task& task, const PlumesOptions& options) {
  const auto file = check_cube_job(task, options.cube, options.other_files());
  const auto gas = gas_bands(file.cube, options);
  columns_to_pool(file, std::ssize(gas.used), options.pool_columns);
  if (!options.noise.empty()) io::read_noise(options.noise, select(gas.wavelengths_nm, gas.used));
}

Json run_plumes(Run& run, const PlumesOptions& options) {
  auto& context = run.context;
  CubeTask cube(run, options.cube);
  const auto gas = gas_bands(cube.cube(), options);
  auto settings = options.filter;
  settings.pool_columns = columns_to_pool(cube.file, std::ssize(gas.used), options.pool_columns);
  const auto scratch = run.task.scratch_folder();
  const ScoredCube scored{cube.file, options.cube.request(run.task.inputs.front(), scratch),
                          io::parse_window(options.cube.window)};
  const auto excluded =
      options.background_mask.empty() ? nullptr : open_pixel_mask(scored, options.background_mask, scratch);
  // Dividing by the albedo magnifies the noise of dark ground, so there a pixel must also pass its own uncertainty.
  Regions regions(run, options.regions, scored,
                  {.deviations = 3, .noise_plane = settings.albedo && !options.regions.threshold ? 2 : -1});
  cube.use_only(gas.used, "outside_windows");
  auto& filter = context.kept<hsi::plumes::ColumnFilter>();
  filter.plan(cube.cube().layout, std::ssize(gas.used), settings, options.noise.empty());

  auto& scene = cube.scene();
  const auto bands = cube.screen([&](const std::vector<Index>& usable) {
                           filter.measure(scene, usable, select(gas.absorption, usable), excluded);
                         })
                         .moments.bands;
  context.timers().begin_stage("filters");
  filter.fit(scene);
  refuse_reflectance(cube.cube(), select(gas.wavelengths_nm, bands), filter.mean_radiance());
  auto noise = options.noise.empty() ? filter.estimated_noise()
                                     : io::read_noise(options.noise, select(gas.wavelengths_nm, bands));
  if (!noise) {
    cube.warnings.emplace_back("too few pixels to estimate the noise, so /uncertainty is empty; give --noise");
    noise.emplace(bands.size(), hsi::plumes::BandNoiseModel{.offset = NAN});
  }
  cube.add_bands(bands);
  run.result.add("unit_absorption", select(gas.absorption, bands));
  auto deviations = filter.mean_radiance();
  for (std::size_t band = 0; band < bands.size(); ++band) deviations[band] = noise_at((*noise)[band], deviations[band]);
  run.result.add("noise", deviations);

  context.timers().begin_stage("enhancement");
  filter.write_maps(scene, *noise, regions.watch(cube.add_maps({"enhancement", "sensitivity", "uncertainty"})));
  context.timers().begin_stage("regions");
  const auto found = regions.finish();

  if (gas.assumes_widths)
    cube.warnings.emplace_back("the cube gives no widths of its bands, so their spacing is used; see --wavelengths");
  if (const auto columns = filter.borrowing_columns(); !columns.empty()) {
    cube.warnings.push_back(fmt::format("columns {} have too few pixels of background, and use the nearest filter",
                                        format_ranges(columns)));
  }
  auto summary = cube.summary();
  summary.update({{"pool_columns", settings.pool_columns},
                  {"dependent_bands", filter.dependent_bands()},
                  {"dependent_wavelengths_nm", wavelengths_of_runs_nm(cube.cube(), filter.dependent_bands())},
                  {"background_deviation", filter.background_deviation()},
                  {"passes", filter.passes}});
  summary.update(found);
  return summary;
}

std::string describe_plumes(const Json& summary) {
  const auto pooled = summary.at("pool_columns").get<Index>();
  auto text = describe_cube(summary);
  if (const auto dependent = summary.at("dependent_bands").get<std::vector<Index>>(); !dependent.empty())
    text += fmt::format("Bands that are constant or dependent in some columns, and dropped there: {}\n",
                        describe_bands(dependent, summary.value("dependent_wavelengths_nm", std::vector<double>{})));
  return text +
         fmt::format("A filter for {}; the background's deviation is {:.0f} ppm m\n",
                     pooled == 1 ? "each column" : fmt::format("every {} columns", pooled),
                     summary.at("background_deviation").get<double>()) +
         describe_regions(summary, " ppm m");
}

}  // namespace

Job plumes_job() {
  auto figures = region_figures();
  figures.insert(figures.end(), {"background_deviation", "seconds.statistics", "seconds.enhancement"});
  return declare<PlumesOptions>({
      .name = "plumes",
      .group = "Hyperspectral",
      .help = "Map methane or another trace gas in a swath of radiance, and list its plumes",
      .input_names = {"CUBE"},
      .figures = figures,
      .schema = plumes_schema,
      .presentation = scores_presentation,
      .files_read =
          [](const Task& task, const PlumesOptions& options) {
            return cube_job_files(task, options.cube, options.other_files());
          },
      .check = check_plumes,
      .run = run_plumes,
      .describe = describe_plumes,
  });
}

}  // namespace tessera
