#pragma once

#include <cmath>
#include <cstdint>

#include "dpm/kernels/search.hpp"
#include "dpm/pyramid_plan.hpp"
#include "engine/device.hpp"

// Where a gradient's x is zero, two orientations tie, and the last bit of a shrunk pixel decides between them. So
// pixels and gradients are doubles, summed in release 5's order and never with a fused multiply-add.
namespace tessera::dpm {

constexpr int orientations = 9;
constexpr int signed_orientations = 2 * orientations;
constexpr float feature_ceiling = 0.2F;
constexpr float texture_weight = 0.2357F;
constexpr float energy_floor = 0.0001F;

/// A flag keeps the host's compiler from fusing it into a sum.
struct PlainProduct {
  TESSERA_PORTABLE double operator()(double left, double right) const { return left * right; }
};

struct Direction {
  double x;
  double y;
};

/// Rounded as release 5 rounds them.
TESSERA_PORTABLE constexpr Direction direction_of(int orientation) {
  constexpr Direction first_quadrant[] = {{1, 0}, {0.9397, 0.3420}, {0.7660, 0.6428}, {0.5, 0.8660}, {0.1736, 0.9848}};
  if (2 * orientation < orientations) return first_quadrant[orientation];
  return {-first_quadrant[orientations - orientation].x, first_quadrant[orientations - orientation].y};
}

/// An output sample is the weighted sum of three inputs from `first`. Those past the end have no weight.
struct Taps {
  static constexpr int count = 3;
  int first;
  double weights[count];
};

template <class Product = PlainProduct>
TESSERA_PORTABLE Taps taps_of(const Shrinking& axis, int output, Product unfused_product = {}) {
  constexpr double sliver = 0.001;
  const double low = unfused_product(output, axis.step);
  const double high = low + axis.step;
  Taps taps{static_cast<int>(low), {}};
  for (int tap = 0; tap < Taps::count; ++tap) {
    const double input = taps.first + tap;
    const double share = input < low ? input + 1 - low : (input + 1 <= high ? 1 : high - input);
    taps.weights[tap] = share > sliver ? unfused_product(share, axis.weight) : 0;
  }
  return taps;
}

/// A pixel votes for the cell `before` its centre, and gives the share `onward` to the next.
struct Vote {
  int before;
  float onward;
};

TESSERA_PORTABLE Vote vote_of(int pixel, int side_px) {
  const int half_pixels = 2 * pixel + 1 + side_px;
  return {half_pixels / (2 * side_px) - 1,
          static_cast<float>(half_pixels % (2 * side_px)) / static_cast<float>(2 * side_px)};
}

struct Gradient {
  float magnitude;
  int bin;
};

struct Histogram {
  float bins[signed_orientations];
  float energy;
};

/// Lengths of the arrays that `compute_features` works in.
struct FeatureNeeds {
  Index samples = 0;
  Index gradients = 0;
  Index histograms = 0;
};

/// All in device memory; `images` and `levels` are the plan's.
template <template <class> class Array>
struct FeatureArraysOf {
  Array<const std::uint8_t> planar;
  Array<const ShrunkImage> images;
  Array<const Level> levels;
  Array<double> samples;
  Array<Gradient> gradients;
  Array<Histogram> histograms;
  Array<float> features;
};
using FeatureArrays = FeatureArraysOf<Span>;

FeatureNeeds feature_needs(const engine::Device& device, const PyramidPlan& plan);

/// Shrinks the image and fills every level. Queued.
void compute_features(engine::Device& device, const PyramidPlan& plan, const FeatureArrays& arrays);

/// Cells of a level, which may reach into its padding.
struct Window {
  int level;  ///< in the plan
  int y;
  int x;
  Extent size;
  Index first_cell = 0;  ///< of its copy
};

/// Fills `copies` (cell, feature). All are in device memory. Queued.
void copy_windows(engine::Device& device, std::span<const Level> levels, std::span<const float> features,
                  std::span<const Window> windows, std::span<float> copies);

namespace simd {
/// Works on a few rows at a time, and stores only the halved images.
FeatureNeeds feature_needs(const PyramidPlan& plan);
void compute_features(const PyramidPlan& plan, const FeatureArrays& arrays, int threads);
}  // namespace simd

}  // namespace tessera::dpm
