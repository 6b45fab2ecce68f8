#include <fmt/core.h>

#include "base/text.hpp"
#include "hsi/products/detectors.hpp"
#include "hsi/products/local_rx.hpp"
#include "jobs/presentations.hpp"
#include "jobs/products/product.hpp"

namespace tessera {
namespace {

struct WindowSizes {
  static constexpr Index max_outer = 255;

  Index inner;
  Index outer;
};

struct AnomalyOptions : ProductOptions {
  std::vector<std::string> window_sizes;
  RegionOptions regions;

  void declare(Fields& fields) {
    fields.add("window_sizes", window_sizes,
               "INNER,OUTER: a pixel's background is the ring between square windows of these odd sizes. Default: the "
               "whole scene",
               {.splits_at_commas = true});
    declare_background(fields);
    regions.declare(fields);
    cube.declare(fields);
  }

  /// Refuses windows that are malformed, or do not fit the cube.
  [[nodiscard]] std::optional<WindowSizes> windows_in(const Cube& image) const {
    if (window_sizes.empty()) return std::nullopt;
    const WindowSizes sizes{parse_integer(window_sizes.front()).value_or(0),
                            parse_integer(window_sizes.back()).value_or(0)};
    if (window_sizes.size() != 2 || sizes.inner % 2 != 1 || sizes.outer % 2 != 1 || sizes.inner >= sizes.outer ||
        sizes.outer > WindowSizes::max_outer) {
      throw InputError(fmt::format("--window-sizes takes two odd sizes of at most {}, the smaller first, such as 5,21",
                                   WindowSizes::max_outer));
    }
    if (!background.empty())
      throw InputError("--window-sizes and --background each say what the background is; give one");
    if (sizes.outer > std::min(image.layout.lines, image.layout.samples)) {
      throw InputError(fmt::format("{}: a window of {} does not fit in {} lines of {} samples", image.name, sizes.outer,
                                   image.layout.lines, image.layout.samples));
    }
    return sizes;
  }
};

Schema anomalies_schema() {
  return Schema{{.name = "score",
                 .dimensions = {"y", "x"},
                 .long_name = "squared Mahalanobis distance from the background",
                 .role = Role::map,
                 .title = "RX score"}} +
         regions_schema() + cube_schema();
}

Json run_anomalies(Run& run, const AnomalyOptions& options) {
  auto& context = run.context;
  ProductTask task(run, options);
  const auto windows = options.windows_in(task.cube());
  // A ring's covariance comes from few pixels, which gives the scores a longer tail than chi-square's.
  const hsi::Scores scores{.kind = hsi::ScoreKind::chi_square, .deviations = windows ? 7.0 : 6.0};
  Regions regions(run, options.regions, task.scored(), scores);
  std::optional<hsi::LocalRx::Plan> local;
  if (windows) {
    local = hsi::LocalRx::plan(context, task.cube().layout, windows->inner, windows->outer, task.settings.tile_lines);
    task.settings.tile_lines = local->tile_lines;
  }
  task.make({.keeps_anomalies = true, .needs_full_rank = false}, true, [&](hsi::Background& background) {
    context.timers().begin_stage("scores");
    const auto write = regions.watch(task.add_maps({"score"}));
    if (local) {
      context.kept<hsi::LocalRx>().write_map(task.scene(), background, *local, write);
    } else {
      context.kept<hsi::Projector>().write_maps(task.scene(), "scores", hsi::rx_filters(context.team(), background),
                                                write);
      regions.set_degrees_of_freedom(std::ssize(background.moments.bands));
    }
    task.add_bands_of(background);
  });
  context.timers().begin_stage("regions");
  auto summary = task.summary();
  summary.update(regions.finish());
  return summary;
}

}  // namespace

Job anomalies_job() {
  return declare<AnomalyOptions>({
      .name = "anomalies",
      .group = "Hyperspectral",
      .help = "Find the pixels of a cube that are unlike the scene, or unlike their surroundings",
      .input_names = {"CUBE"},
      .figures = product_figures(region_figures()),
      .schema = anomalies_schema,
      .presentation = scores_presentation,
      .files_read = [](const Task& task,
                       const AnomalyOptions& options) { return options.files(task, {options.regions.truth}); },
      .check =
          [](const Task& task, const AnomalyOptions& options) {
            std::ignore = options.windows_in(
                check_cube_job(task, options.cube, {options.background, options.regions.truth}).cube);
          },
      .run = run_anomalies,
      .describe =
          [](const Json& summary) {
            return describe_product(summary) + describe_regions(summary, " in squared Mahalanobis distance");
          },
  });
}

}  // namespace tessera
