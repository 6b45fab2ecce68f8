#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/wording.hpp"
#include "hsi/products/detectors.hpp"
#include "hsi/spectra_check.hpp"
#include "jobs/presentations.hpp"
#include "jobs/products/product.hpp"

namespace tessera {
namespace {

/// In the order of `hsi::Detector`.
const std::vector<std::string> detector_names = {"ace", "mf", "sam"};
constexpr std::array score_kinds = {hsi::ScoreKind::squared_cosine, hsi::ScoreKind::normal, hsi::ScoreKind::angle};
constexpr std::array score_names = {"ACE: the squared cosine between the whitened pixel and target",
                                    "matched filter: 0 at the mean and 1 at the target",
                                    "spectral angle between the pixel and the target"};
constexpr Index max_targets = 4096;

struct TargetOptions : ProductOptions {
  std::string spectra;
  std::vector<std::string> pick;
  hsi::Detector method = hsi::Detector::ace;
  std::optional<double> library_scale;
  RegionOptions regions;

  void declare(Fields& fields) {
    fields.add("spectra", spectra, "FILE[:VARIABLE] with the spectra to look for", {.takes_file = true});
    fields.add("pick", pick,
               "Only the spectra with these names, or numbers from 0. * and ? are wildcards. Default: all");
    fields.choice("method", method, "The adaptive cosine estimator, the matched filter, or the spectral angle",
                  {.words = detector_names});
    fields.add("library_scale", library_scale,
               "The spectra are divided by this. auto: by 100, 10000 or their inverses, where that is plainly how they "
               "differ from the cube",
               {.min = 1e-30, .max = 1e30, .words = {"auto"}});
    declare_background(fields);
    regions.declare(fields);
    cube.declare(fields);
  }
};

/// In the file's order.
std::vector<Index> picked_rows(const std::vector<std::string>& names, const std::vector<std::string>& patterns) {
  std::vector<char> is_picked(names.size(), patterns.empty() ? 1 : 0);
  for (const auto& pattern : patterns) {
    // A name may itself hold brackets, or be a number.
    const bool is_name = std::ranges::count(names, pattern) > 0;
    bool is_found = false;
    for (Index row = 0; row < std::ssize(names); ++row) {
      const bool matches =
          is_name ? names[row] == pattern
                  : parse_integer(pattern) == row || fnmatch(pattern.c_str(), names[row].c_str(), FNM_CASEFOLD) == 0;
      if (matches) is_picked[row] = 1;
      is_found = is_found || matches;
    }
    if (!is_found) {
      throw InputError(fmt::format("none of its {} spectra matches --pick '{}'{}", names.size(), pattern,
                                   did_you_mean(pattern, names)));
    }
  }
  auto rows = first_indices(std::ssize(names));
  std::erase_if(rows, [&](Index row) { return is_picked[row] == 0; });
  if (std::ssize(rows) > max_targets)
    throw InputError(
        fmt::format("{} targets are more than the limit of {}; choose with --pick", rows.size(), max_targets));
  return rows;
}

/// The picked spectra, and the whole file's, which shows its scale better than one dark target does.
struct TargetFile {
  TargetFile(const TargetOptions& options, ProductTask& task) : source(options.spectra) {
    const auto& cube = task.cube();
    std::vector<Index> bands;
    std::ranges::set_difference(first_indices(cube.layout.bands), cube.flagged_bands, std::back_inserter(bands));
    auto read = read_spectra_for(source, cube, bands);
    for (auto row = std::ssize(read.names); row < read.values.rows(); ++row)
      read.names.push_back(fmt::format("spectrum {}", row));
    library = Matrix(read.values.rows(), cube.layout.bands);
    for (Index row = 0; row < library.rows(); ++row) {
      for (std::size_t i = 0; i < bands.size(); ++i) library(row, bands[i]) = read.values.row(row)[i];
    }
    auto rows = with_prefix(source.path, [&] { return picked_rows(read.names, options.pick); });
    if (const auto partial = hsi::remove_partial_spectra(read.values, rows); !partial.empty()) {
      task.warnings.push_back(
          fmt::format("{}: {} of the spectra, such as '{}', cover far fewer of the cube's bands than the others, and "
                      "are passed over; --pick them apart",
                      source.path.string(), partial.size(), read.names[partial.front()]));
    }
    targets = {library.select_rows(rows), select(read.names, rows)};
    keep_covered_bands(source.path, targets.spectra, bands, task.warnings);
    task.use_only(bands);
  }

  io::SpectraSource source;
  Matrix library;  ///< (spectrum, band of the cube's file)
  hsi::Targets targets;
};

void refuse_other_quantity(const Matrix& library, const Cube& grid, const hsi::Background& background) {
  if (grid.wavelengths.empty()) return;
  const auto nm = select(in_nanometres(grid.wavelengths), background.moments.bands);
  if (const auto finding = hsi::other_quantity(background.from_cube(library), background.moments.mean, nm)) {
    throw InputError(*finding +
                     ". Correct the cube for the atmosphere, or take the spectra from it; if they are the same "
                     "quantity, give --library-scale");
  }
}

Schema targets_schema() {
  return Schema{{.name = "score", .dimensions = {"target", "y", "x"}, .role = Role::map, .title = "Scores"},
                {.name = "best_target",
                 .dimensions = {"y", "x"},
                 .long_name = "target that scores best",
                 .units = "",
                 .role = Role::map,
                 .title = "Best target",
                 .indexes = "target"},
                dimension("target", "name of the target"),
                {.name = "spectra",
                 .dimensions = {"target", "band"},
                 .long_name = "spectrum of the target, in scaled units",
                 .role = Role::spectra,
                 .title = "Targets"}} +
         regions_schema("1", "target") + cube_schema();
}

Json run_targets(Run& run, const TargetOptions& options) {
  auto& context = run.context;
  ProductTask task(run, options);
  const TargetFile file(options, task);
  const Index count = file.targets.spectra.rows();
  const auto method = static_cast<int>(options.method);
  const bool is_angle = options.method == hsi::Detector::spectral_angle;
  Regions regions(run, options.regions, task.scored(), {.kind = score_kinds[method], .planes = count});
  task.settings.planes = count + 1;

  double divisor = 1;
  task.make({.keeps_anomalies = true, .needs_full_rank = false}, !is_angle, [&](hsi::Background& background) {
    context.timers().begin_stage("scores");
    auto bank = with_prefix(file.source.path, [&] {
      divisor = options.library_scale.value_or(1);
      if (!options.library_scale) refuse_other_quantity(file.library, task.grid(), background);
      if (!options.library_scale && !is_angle)
        divisor = hsi::library_divisor(background.from_cube(file.library), background.moments);
      auto targets = file.targets;
      for (double& value : targets.spectra.values()) value /= divisor;
      auto made = hsi::target_filters(context.team(), background, options.method, targets);
      task.add_bands_of(background);
      run.result.add("target", targets.names);
      run.result.add("spectra", background.from_cube(targets.spectra).values());
      return made;
    });

    task.add_image_dimensions();
    auto score = run.result.spec("score");
    score.long_name = score_names[method];
    if (is_angle) score.units = "rad";
    const auto write = regions.watch(task.add_map_specs({score, run.result.spec("best_target")}));
    context.kept<hsi::Projector>().write_maps(task.scene(), "scores", std::move(bank), write);
  });

  if (!options.library_scale && divisor != 1) {
    task.warnings.push_back(
        fmt::format("{}: was {} by {:g} to match the cube, which is right only if both are of "
                    "one quantity, such as reflectance; --library-scale settles it",
                    file.source.path.string(), divisor > 1 ? "divided" : "multiplied", std::max(divisor, 1 / divisor)));
  }
  context.timers().begin_stage("regions");
  auto summary = task.summary();
  summary.update({{"method", detector_names[method]}, {"targets", count}, {"library_scale", divisor}});
  summary.update(regions.finish());
  return summary;
}

std::string describe_targets(const Json& summary) {
  const auto count = summary.at("targets").get<Index>();
  return fmt::format("{}Scored {} {} by {}\n{}", describe_product(summary), count, count == 1 ? "target" : "targets",
                     summary.at("method").get<std::string>(),
                     describe_regions(summary, summary.at("method") == "sam" ? " rad" : ""));
}

}  // namespace

Job targets_job() {
  return declare<TargetOptions>({
      .name = "targets",
      .group = "Hyperspectral",
      .help = "Find the pixels of a cube that hold given spectra",
      .input_names = {"CUBE"},
      .figures = product_figures(region_figures()),
      .schema = targets_schema,
      .presentation = scores_presentation,
      .files_read =
          [](const Task& task, const TargetOptions& options) {
            return options.files(task, {options.spectra, options.regions.truth});
          },
      .check =
          [](const Task& task, const TargetOptions& options) {
            if (options.spectra.empty()) throw InputError("targets needs --spectra FILE, with the spectra to look for");
            check_cube_job(task, options.cube, {options.spectra, options.background, options.regions.truth});
          },
      .run = run_targets,
      .describe = describe_targets,
  });
}

}  // namespace tessera
