#pragma once

#include "dpm/kernels/features.hpp"
#include "dpm/planar_image.hpp"
#include "dpm/scratch.hpp"

namespace tessera::dpm {

/// The HOG features of an image, in device memory.
class Pyramid {
 public:
  explicit Pyramid(engine::Device& device) : device_(device) {}

  /// The device memory that `build` takes.
  [[nodiscard]] Index bytes(const PyramidPlan& plan) const;

  /// Gives back that memory.
  void release();

  /// `planar` must last until the last `build` of it.
  void load(const PlanarImage& planar);
  /// Queued.
  void build(const PyramidPlan& plan);

  [[nodiscard]] std::span<const float> features() const { return features_.span(); }
  [[nodiscard]] std::span<const Level> levels() const { return levels_.span(); }
  /// The features under each of `wanted`, with padding where it leaves its level. Waits.
  std::vector<Filter> windows(std::vector<Window> wanted);
  /// The features of all levels. Waits.
  [[nodiscard]] std::vector<float> download() const;

 private:
  engine::Device& device_;
  std::span<const std::uint8_t> planar_;
  Scratch<std::uint8_t> uploaded_{"dpm::planar"};
  Scratch<ShrunkImage> images_{"dpm::images"};
  Scratch<Level> levels_{"dpm::levels"};
  Scratch<double> pixels_{"dpm::pixels"};
  Scratch<Gradient> gradients_{"dpm::gradients"};
  Scratch<Histogram> histograms_{"dpm::histograms"};
  Scratch<float> features_{"dpm::features"};
  Scratch<Window> windows_{"dpm::windows"};
  Scratch<float> window_cells_{"dpm::window_cells"};
};

}  // namespace tessera::dpm
