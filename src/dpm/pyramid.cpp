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

std::vector<Filter> Pyramid::windows(std::vector<Window> wanted) {
  if (wanted.empty()) return {};
  Index cells = 0;
  for (auto& window : wanted) window.first_cell = std::exchange(cells, cells + window.size.cells());
  windows_.upload(device_, wanted);
  window_cells_.reserve(cells * cell_features);
  copy_windows(device_, levels(), features(), windows_.span(), window_cells_.span());
  std::vector<float> values;
  window_cells_.download(device_, cells * cell_features, values);
  std::vector<Filter> windows;
  for (const auto& window : wanted) {
    const auto first = values.begin() + window.first_cell * cell_features;
    windows.push_back({window.size, {first, first + Index{window.size.cells()} * cell_features}});
  }
  return windows;
}

std::vector<float> Pyramid::download() const {
  std::vector<float> features;
  features_.download(device_, std::ssize(features_.span()), features);
  return features;
}

}  // namespace tessera::dpm
