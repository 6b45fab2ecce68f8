#include "jobs/products/product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "hsi/pixel_sample.hpp"
#include "jobs/band_wavelengths.hpp"

namespace tessera {

void ProductOptions::declare_background(Fields& fields) {
  fields.add("background", background,
             "A result of pool, unmix or transform, whose mean and covariance stand for the cube's own");
}

std::vector<Path> ProductOptions::files(const Task& task, std::vector<std::string> others) const {
  others.push_back(background);
  return cube_job_files(task, cube, others);
}

ProductTask::ProductTask(Run& run, const ProductOptions& options)
    : CubeTask(run, options.cube), run_(run), options_(options) {
  if (options.background.empty()) return;
  const io::StoredResult result(options.background, {"pool", "unmix", "transform"}, "a background");
  given_ = read_moments(result);
  given_->grid.name = options.background;
  given_->moments.exact_sums = {};
  const auto& moments = given_->moments;
  if (result.has("noise_covariance")) {
    const Index bands = std::ssize(moments.bands);
    std::ranges::copy(result.doubles("noise_covariance", {bands, bands}),
                      given_noise_.emplace(bands, bands).values().begin());
  }
  is_resampled_ = hsi::needs_resampling(cube(), given_->grid);
  if (!is_resampled_) use_only(moments.bands);
}

hsi::Background ProductTask::given_on(const std::vector<Index>& bands) const {
  hsi::Background background{.moments = given_->moments, .noise = given_noise_};
  if (is_resampled_) {
    background.resample_from(cube(), bands, given_->grid);
  } else {
    background.keep_only(bands);
  }
  const auto shared = background.moments.bands.size();
  if (4 * shared < given_->moments.bands.size()) {
    throw InputError(fmt::format("{}: has usable values at only {} of the {} bands of {}", cube().name, shared,
                                 given_->moments.bands.size(), given_->grid.name));
  }
  return background;
}

void ProductTask::refuse_few_pixels(const hsi::Moments& moments) const {
  const Index bands = std::ssize(moments.bands);
  if (moments.pixels >= hsi::min_pixels_per_band * bands) return;
  throw InputError(fmt::format(
      "{}: {} pixels are too few for the covariance of {} bands, which needs {}; give the --background of a larger "
      "scene, or at most {} --use-bands",
      given_ ? given_->grid.name : cube().name, moments.pixels, bands, hsi::min_pixels_per_band * bands,
      moments.pixels / hsi::min_pixels_per_band));
}

void ProductTask::make(const hsi::ScreenSettings& screening, bool inverts_covariance, const Pass& pass) {
  const auto run_pass = [&] {
    if (inverts_covariance) refuse_few_pixels(used_.moments);
    pass(used_);
  };
  if (!given_) {
    const auto& own = measure(screening).moments;
    used_ = {{own.bands, own.pixels, own.mean, own.covariance}};
    run_pass();
  } else {
    bool is_first = true;
    std::vector<Index> lacking;
    const auto on_bands = [&](const std::vector<Index>& bands) {
      if (!std::exchange(is_first, false)) start_over();
      used_ = given_on(bands);
      std::ranges::set_difference(given_->moments.bands, used_.moments.bands, std::back_inserter(lacking = {}));
      run_pass();
    };
    screen(on_bands, screening);
    hsi::refuse_other_units(cube(), scene().sample(hsi::PixelSample::few_pixels), given_->grid, given_->moments);
    if (!lacking.empty()) {
      warnings.push_back(fmt::format("bands {} of {} are not used, so the maps compare only with others that lack them",
                                     format_ranges(lacking), given_->grid.name));
    }
  }
  if (screening.keeps_anomalies) spared_ = scene().measurement().screened.spared;
}

void ProductTask::add_bands_of(const hsi::Background& background) {
  tessera::add_bands(run_.result, grid(), background.moments.bands);
}

ScoredCube ProductTask::scored() const {
  return {file, options_.cube.request(run_.task.inputs.front(), run_.task.scratch_folder()),
          io::parse_window(options_.cube.window)};
}

Json ProductTask::summary() {
  auto fields = CubeTask::summary();
  auto dropped = fields.at("dropped_bands").get<std::vector<Index>>();
  if (!is_resampled_) dropped.insert(dropped.end(), used_.dependent.begin(), used_.dependent.end());
  std::ranges::sort(dropped);
  fields["dropped_bands"] = dropped;
  set_dropped(fields, "dependent", grid(), used_.dependent);
  set_wavelength_range(fields, grid(), used_.moments.bands);
  fields["bands_used"] = used_.moments.bands.size();
  fields["background_pixels"] = used_.moments.pixels;
  if (spared_) fields["pixels_left_out_but_scored"] = *spared_;
  return fields;
}

std::vector<std::string> product_figures(std::vector<std::string> more) {
  more.insert(more.end(), {"bands_used", "pixels_used", "seconds.statistics"});
  return more;
}

std::string describe_product(const Json& summary) {
  const auto spared = summary.value("pixels_left_out_but_scored", Index{0});
  return describe_cube(summary) + (spared > 0 ? fmt::format("Pixels left out, but scored: {}\n", spared) : "");
}

}  // namespace tessera
