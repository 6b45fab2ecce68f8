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

void Pyramid::load(const Picture& picture) {
  picture_ = engine::Device::is_gpu() ? uploaded_.upload(device_, picture.planes) : picture.planes.data();
}

void Pyramid::build(const PyramidPlan& plan) {
  const auto needs = feature_needs(device_, plan);
  cells_ = plan.cells;
  compute_features(device_, plan,
                   {.picture = picture_,
                    .images = images_.upload(device_, plan.images),
                    .levels = levels_.upload(device_, plan.levels),
                    .samples = pixels_.reserve(needs.samples),
                    .gradients = gradients_.reserve(needs.gradients),
                    .histograms = histograms_.reserve(needs.histograms),
                    .features = features_.reserve(plan.cells * cell_features)});
}

std::vector<float> Pyramid::download() const {
  std::vector<float> features;
  features_.download(device_, cells_ * cell_features, features);
  return features;
}

}  // namespace tessera::dpm
