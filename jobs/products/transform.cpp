#include <fmt/core.h>

#include <numeric>

#include "hsi/products/components.hpp"
#include "jobs/presentations.hpp"
#include "jobs/products/product.hpp"
#include "jobs/unmix/findings.hpp"

namespace tessera {
namespace {

enum class Transform { pca, mnf };

struct TransformOptions : ProductOptions {
  Transform method = Transform::mnf;
  std::optional<Index> components;
  bool denoise = false;

  void declare(Fields& fields) {
    fields.choice("method", method, "Components by falling variance (pca), or by falling signal-to-noise ratio (mnf)",
                  {.words = {"pca", "mnf"}});
    fields.add("components", components,
               "How many to keep. auto: those whose signal is at least as strong as the noise",
               {.min = 1, .words = {"auto"}});
    fields.add("denoise", denoise, "Also store /cube, the bands as the kept components give them");
    declare_background(fields);
    cube.declare(fields);
  }
};

Schema transform_schema() {
  return Schema{{.name = "components",
                 .dimensions = {"component", "y", "x"},
                 .long_name = "basis vector times the pixel less the mean",
                 .role = Role::map,
                 .title = "Components"},
                {.name = "cube",
                 .dimensions = {"band", "y", "x"},
                 .long_name = "denoised values, in scaled units",
                 .role = Role::map},
                dimension("component", "number of the component"),
                dimension("eigenvalue", "number of the component"),
                {.name = "eigenvalues",
                 .dimensions = {"eigenvalue"},
                 .long_name = "variance of the component",
                 .role = Role::curve,
                 .title = "Eigenvalues"},
                {.name = "basis",
                 .dimensions = {"component", "band"},
                 .long_name = "weight of the band in the component",
                 .role = Role::spectra},
                {"noise_covariance", {"band", "band2"}, "covariance of the noise of the scaled values"}} +
         statistics_schema() + cube_schema();
}

hsi::Components components_of(ProductTask& task, hsi::Background& background, const TransformOptions& options) {
  auto& scene = task.scene();
  if (options.method == Transform::pca) return hsi::principal_components(scene.team, background, options.components);
  if (!task.has_given_background()) {
    scene.timers().begin_stage("noise");
    background.noise = hsi::noise_from_neighbours(scene, background.moments.bands);
  } else if (!background.noise) {
    hsi::set_noise_by_regression(scene.team, background);
  }
  scene.timers().begin_stage("basis");
  return with_prefix(task.cube().name,
                     [&] { return hsi::minimum_noise_fractions(scene.team, background, options.components); });
}

/// All that makes this result a background, with which other cubes get the same basis.
void add_background(engine::Result& result, const Cube& grid, const hsi::Background& background, bool has_noise) {
  const auto& moments = background.moments;
  result.add("band2", moments.bands);
  result.add("mean", moments.mean);
  result.add("covariance", moments.covariance.values());
  if (has_noise) result.add("noise_covariance", background.noise->values());
  add_raw_moments(result, grid, {{.bands = moments.bands, .pixels = moments.pixels, .mean = {}, .covariance = {}}});
}

Json run_transform(Run& run, const TransformOptions& options) {
  auto& result = run.result;
  ProductTask task(run, options);
  const Index bands = task.grid().layout.bands;
  task.settings.planes = std::min(options.components.value_or(bands), bands) + (options.denoise ? bands : 0);

  hsi::Components found;
  task.make({.needs_full_rank = false}, options.method == Transform::mnf, [&](hsi::Background& background) {
    found = components_of(task, background, options);
    run.context.timers().begin_stage("components");
    task.add_bands_of(background);
    add_background(result, task.grid(), background, options.method == Transform::mnf);
    result.add_counting_dimension("component", found.basis.rows());
    result.add_counting_dimension("eigenvalue", std::ssize(found.eigenvalues));
    result.add("eigenvalues", found.eigenvalues);
    result.add("basis", found.basis.values());
    const auto write = options.denoise ? task.add_maps({"components", "cube"}) : task.add_maps({"components"});
    run.context.kept<hsi::Projector>().write_maps(task.scene(), "components",
                                                  found.filters(background, options.denoise), write);
  });
  task.warnings.insert(task.warnings.end(), found.warnings.begin(), found.warnings.end());
  const auto& values = found.eigenvalues;
  auto summary = task.summary();
  const bool is_pca = options.method == Transform::pca;
  summary.update({{"method", is_pca ? "pca" : "mnf"}, {"components", found.basis.rows()}});
  if (is_pca) {
    summary["variance_kept"] =
        std::reduce(values.begin(), values.begin() + found.basis.rows()) / std::reduce(values.begin(), values.end());
  }
  return summary;
}

std::string describe_transform(const Json& summary) {
  const auto count = summary.at("components").get<Index>();
  const auto text = describe_product(summary);
  const char* const plural = count == 1 ? "" : "s";
  if (summary.at("method") == "mnf") return fmt::format("{}Kept {} MNF component{}\n", text, count, plural);
  return fmt::format("{}Kept {} principal component{}, with {:.2f}% of the variance\n", text, count, plural,
                     100 * summary.at("variance_kept").get<double>());
}

}  // namespace

Job transform_job() {
  return declare<TransformOptions>({
      .name = "transform",
      .group = "Hyperspectral",
      .help = "Reduce a cube to its MNF or principal components, and denoise it",
      .input_names = {"CUBE"},
      .figures = product_figures({"components", "variance_kept"}),
      .schema = transform_schema,
      .presentation = transform_presentation,
      .files_read = [](const Task& task, const TransformOptions& options) { return options.files(task, {}); },
      .check = [](const Task& task,
                  const TransformOptions& options) { check_cube_job(task, options.cube, {options.background}); },
      .run = run_transform,
      .describe = describe_transform,
  });
}

}  // namespace tessera
