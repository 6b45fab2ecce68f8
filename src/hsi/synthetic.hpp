#pragma once

#include <span>
#include <vector>

#include "base/cube.hpp"
#include "base/matrix.hpp"

namespace tessera::hsi {

namespace plumes {
class SyntheticRadiance;
}

/// `count` smooth spectra between 0.02 and 0.98: a slope with a few absorption and reflection features.
Matrix smooth_spectra(Index count, Index bands, Index seed);

/// `count` different numbers below `available`.
std::vector<Index> choose_distinct(Index count, Index available, Index seed);

/// Whole lines of a synthetic scene.
struct SyntheticTile {
  std::vector<std::byte> samples;  ///< in the cube's layout
  std::vector<float> planes;       ///< (plane, line, sample): each material's fractions, any plume, then any bands
  Index clipped = 0;               ///< samples that did not fit their type
};

/// Linear mixtures of (material, band) spectra with Dirichlet fractions, plus white noise.
/// A pixel depends only on the seed and its position, never on who makes it.
class SyntheticScene {
 public:
  struct Settings {
    Index pixels;
    double concentration;  ///< the Dirichlet parameter: smaller gives purer pixels
    double snr_db;         ///< infinite for no noise
    bool pure_pixels;      ///< each material gets one pixel to itself
    Index seed;
    const plumes::SyntheticRadiance* radiance = nullptr;  ///< if set, a tile holds what it measures of the mixtures
    /// If above 0, the fractions vary smoothly instead, in patches about so many pixels across, on lines of `samples`.
    Index patch_size = 0;
    Index samples = 1;
  };

  SyntheticScene(Matrix spectra, const Settings& settings);

  void make_pixel(Index pixel, std::span<double> fractions, std::span<double> spectrum) const;
  /// Values are stored times `scale`. `with_bands` adds to the planes what the samples stand for.
  [[nodiscard]] SyntheticTile make_tile(const CubeLayout& layout, double scale, LineRange lines, bool with_bands) const;
  [[nodiscard]] double noise_deviation() const { return noise_deviation_; }

 private:
  /// The logarithms of a pixel's fractions, but for a constant.
  void patch_logarithms(Index pixel, std::span<double> logarithms) const;

  Matrix spectra_;
  Settings settings_;
  double noise_deviation_;
  std::vector<Index> pure_pixels_;
};

}  // namespace tessera::hsi
