#pragma once

#include <random>

#include "faces/fitter.hpp"

namespace tessera::test {

inline std::vector<float> noise(std::size_t count, float deviation, unsigned seed) {
  std::mt19937 engine(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(engine);
  return values;
}

/// Waves in several directions, under a little noise.
inline faces::GreyImage waves(ImageSize size) {
  faces::GreyImage image{size, {}};
  const auto grain = noise(size.pixels(), 3, 1);
  for (Index i = 0; i < size.pixels(); ++i) {
    const Index row = i / size.columns;
    const auto x = static_cast<double>(i % size.columns);
    const auto y = static_cast<double>(row);
    const double wave = 50 * std::sin(x / 4 + y * y / 300) + 40 * std::cos(y / 3 - x * x / 500);
    image.pixels.push_back(static_cast<std::uint8_t>(128 + wave + grain[i]));
  }
  return image;
}

/// Has every part that fitting uses, filled with noise.
inline faces::Model random_model(const std::vector<faces::Registration>& registrations) {
  using namespace faces;
  Model model{{noise(basis_size, 0.004F, 2), true, {}}};
  std::ranges::copy(noise(basis_pitch, 0.15F, 3), model.shape.basis.begin());
  model.shape.yaw_weights[parameter::yaw] = 1;
  for (unsigned seed = 4; const auto& registration : registrations) {
    model.levels.push_back({registration, noise(std::size_t{view_count} * point_count * (patch_features + 1), 1, seed),
                            noise(std::size_t{point_count} * window_cells * atom_count, 0.1F, seed + 1),
                            noise(std::size_t{2} * regressor_size, 0.005F, seed + 2)});
    seed += 3;
  }
  model.check = noise(evidence_count + 1, 0.1F, 20);
  return model;
}

}  // namespace tessera::test
