#include "dpm/pyramid.hpp"

namespace tessera::dpm {

Index Pyramid::bytes(const PyramidPlan& plan) const {
  const auto needs = feature_needs(device_, plan);
  return bytes_of<double>(needs.samples) + bytes_of<Gradient>(needs.gradients) + bytes_of<Histogram>(needs.histograms) +
         bytes_of<float>(plan.cells * cell_features);
}

void Pyramid::release() {
  pixels_.release();
  gradients_.release();
  histograms_.release();
  features_.release();
}

void Pyramid::load(const PlanarImage& planar) {
  planar_ = planar.planes;
  if (engine::Device::is_gpu()) planar_ = {uploaded_.upload(device_, planar.planes), planar.planes.size()};
}

void Pyramid::build(const PyramidPlan& plan) {
  const auto needs = feature_needs(device_, plan);
  images_.upload(device_, plan.images);
  levels_.upload(device_, plan.levels);
  pixels_.reserve(needs.samples);
  gradients_.reserve(needs.gradients);
  histograms_.reserve(needs.histograms);
  features_.reserve(plan.cells * cell_features);
  compute_features(
      device_, plan,
      {planar_, images_.span(), levels(), pixels_.span(), gradients_.span(), histograms_.span(), features_.span()});
}

std::vector<float> Pyramid::download() const {
  std::vector<float> features;
  features_.download(device_, std::ssize(features_.span()), features);
  return features;
}

}  // namespace tessera::dpm
