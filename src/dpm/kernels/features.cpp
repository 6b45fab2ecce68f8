#include "dpm/kernels/features.hpp"

#include <utility>

#include "dpm/kernels/views.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "dpm/kernels/features_cuda.inl"
#endif

namespace tessera::dpm {
namespace portable {

#ifndef KOKKOS_ENABLE_CUDA
using UnfusedProduct = PlainProduct;
#endif

using engine::Exec;
using engine::Range;
using FeatureViews = FeatureArraysOf<Vector>;

template <class Sample>
KOKKOS_INLINE_FUNCTION void shrink_pixel(const ShrunkImage& image, Index pixel, const Vector<Sample>& source,
                                         Index first_sample, const Vector<double>& target) {
  const UnfusedProduct unfused_product{};
  const auto down = taps_of(image.y, static_cast<int>(pixel / image.x.to), unfused_product);
  const auto across = taps_of(image.x, static_cast<int>(pixel % image.x.to), unfused_product);
  for (int channel = 0; channel < 3; ++channel) {
    const Index plane = first_sample + Index{channel} * image.y.from * image.x.from;
    double sum = 0;
    for (int u = 0; u < Taps::count; ++u) {
      const int x = Kokkos::min(across.first + u, image.x.from - 1);
      double column = 0;
      for (int v = 0; v < Taps::count; ++v) {
        const Index y = Kokkos::min(down.first + v, image.y.from - 1);
        column += unfused_product(down.weights[v], source[plane + y * image.x.from + x]);
      }
      sum += unfused_product(across.weights[u], column);
    }
    target[3 * image.first_pixel + channel * image.pixels() + pixel] = sum;
  }
}

void shrink(const Exec& exec, const FeatureViews& arrays, Index first_pixel, Index end_pixel) {
  Kokkos::parallel_for(
      "dpm::shrink", Range(exec, first_pixel, end_pixel), KOKKOS_LAMBDA(Index item) {
        const auto& image = arrays.images[entry_of(item, arrays.images, &ShrunkImage::first_pixel)];
        if (image.source < 0) {
          shrink_pixel(image, item - image.first_pixel, arrays.planar, 0, arrays.samples);
        } else {
          shrink_pixel(image, item - image.first_pixel, arrays.samples, 3 * arrays.images[image.source].first_pixel,
                       arrays.samples);
        }
      });
}

KOKKOS_INLINE_FUNCTION Gradient gradient_at(const Vector<double>& samples, Index pixel, int columns, Index plane) {
  const UnfusedProduct unfused_product{};
  double steepest = -1;
  Direction slope{};
  for (int channel = 0; channel < 3; ++channel, pixel += plane) {
    const Direction own{samples[pixel + 1] - samples[pixel - 1], samples[pixel + columns] - samples[pixel - columns]};
    const double steepness = unfused_product(own.x, own.x) + unfused_product(own.y, own.y);
    if (steepness > steepest) {
      steepest = steepness;
      slope = own;
    }
  }
  double best = 0;
  int bin = 0;
  for (int orientation = 0; orientation < orientations; ++orientation) {
    const auto direction = direction_of(orientation);
    const double along = unfused_product(direction.x, slope.x) + unfused_product(direction.y, slope.y);
    if (Kokkos::abs(along) > best) {
      best = Kokkos::abs(along);
      bin = along < 0 ? orientation + orientations : orientation;
    }
  }
  return {Kokkos::sqrt(static_cast<float>(steepest)), bin};
}

void find_gradients(const Exec& exec, const FeatureViews& arrays, Index pixels) {
  Kokkos::parallel_for(
      "dpm::gradients", Range(exec, 0, pixels), KOKKOS_LAMBDA(Index item) {
        const auto& image = arrays.images[entry_of(item, arrays.images, &ShrunkImage::first_pixel)];
        const auto pixel = static_cast<int>(item - image.first_pixel);
        const int y = pixel / image.x.to;
        const int x = pixel % image.x.to;
        if (y < 1 || x < 1 || y > image.y.to - 2 || x > image.x.to - 2) return;
        arrays.gradients[item] = gradient_at(arrays.samples, 3 * image.first_pixel + pixel, image.x.to, image.pixels());
      });
}

KOKKOS_FORCEINLINE_FUNCTION void add_vote(Histogram& histogram, Gradient gradient, float share) {
  if constexpr (engine::on_host) {
    histogram.bins[gradient.bin] += share * gradient.magnitude;
  } else {
    // A GPU keeps the bins in registers only if it never indexes them by a variable.
    TESSERA_UNROLL
    for (int bin = 0; bin < signed_orientations; ++bin)
      histogram.bins[bin] = Kokkos::fma(share, bin == gradient.bin ? gradient.magnitude : 0.0F, histogram.bins[bin]);
  }
}

void count_votes(const Exec& exec, const FeatureViews& arrays, Index histograms) {
  Kokkos::parallel_for(
      "dpm::histograms", Range(exec, 0, histograms), KOKKOS_LAMBDA(Index item) {
        const auto level = arrays.levels[entry_of(item, arrays.levels, &Level::first_histogram)];
        const auto image = arrays.images[level.image];
        const int side = level.side_px;
        const auto row = static_cast<int>(item - level.first_histogram) / (level.columns + 2);
        const auto column = static_cast<int>(item - level.first_histogram) % (level.columns + 2);
        const auto share = [per_half_pixel = 0.5F / static_cast<float>(side), side](int pixel, int cell) {
          return 1 - static_cast<float>(Kokkos::abs(2 * pixel + 1 - (2 * cell + 1) * side)) * per_half_pixel;
        };
        const int end_y = Kokkos::min(row * side + 3 * side / 2, (level.rows + 2) * side - 1);
        const int end_x = Kokkos::min(column * side + 3 * side / 2, (level.columns + 2) * side - 1);
        Histogram histogram{};
        for (int y = Kokkos::max(1, row * side - side / 2); y < end_y; ++y) {
          const Index line = image.first_pixel + Index{Kokkos::min(y, image.y.to - 2)} * image.x.to;
          for (int x = Kokkos::max(1, column * side - side / 2); x < end_x; ++x) {
            const auto gradient = arrays.gradients[line + Kokkos::min(x, image.x.to - 2)];
            add_vote(histogram, gradient, share(y, row) * share(x, column));
          }
        }
        for (int i = 0; i < orientations; ++i) {
          const float unsigned_bin = histogram.bins[i] + histogram.bins[i + orientations];
          histogram.energy += unsigned_bin * unsigned_bin;
        }
        arrays.histograms[item] = histogram;
      });
}

void normalise(const Exec& exec, const FeatureViews& arrays, Index cells) {
  Kokkos::parallel_for(
      "dpm::normalise", Range(exec, 0, cells), KOKKOS_LAMBDA(Index item) {
        const auto& level = arrays.levels[entry_of(item, arrays.levels, &Level::first_cell)];
        const auto cell = static_cast<int>(item - level.first_cell);
        const int pitch = level.columns + 2;
        const Index at = level.first_histogram + Index{cell / level.columns + 1} * pitch + cell % level.columns + 1;
        const Histogram* own = &arrays.histograms[at];
        float features[cell_features] = {};
        for (int block = 0; block < 4; ++block) {
          const auto energy = [&](int offset) {
            return arrays.histograms[at - block % 2 * pitch - block / 2 + offset].energy;
          };
          const float norm = 1 / Kokkos::sqrt(energy(0) + energy(1) + energy(pitch) + energy(pitch + 1) + energy_floor);
          float texture = 0;
          for (int i = 0; i < signed_orientations; ++i) {
            const float clipped = Kokkos::fmin(own->bins[i] * norm, feature_ceiling);
            features[i] += 0.5F * clipped;
            texture += clipped;
          }
          for (int i = 0; i < orientations; ++i) {
            const float unsigned_bin = own->bins[i] + own->bins[i + orientations];
            features[signed_orientations + i] += 0.5F * Kokkos::fmin(unsigned_bin * norm, feature_ceiling);
          }
          features[signed_orientations + orientations + block] = texture_weight * texture;
        }
        for (int k = 0; k < cell_features; ++k) arrays.features[item * cell_features + k] = features[k];
      });
}

}  // namespace portable

FeatureNeeds feature_needs(const engine::Device& device, const PyramidPlan& plan) {
  if (engine::runs_simd_twin(device)) return simd::feature_needs(plan);
  return {.samples = 3 * plan.pixels, .gradients = plan.pixels, .histograms = plan.histograms};
}

void compute_features(engine::Device& device, const PyramidPlan& plan, const FeatureArrays& arrays) {
  const engine::TwinRegion region(device, "dpm::features");
  if (engine::runs_simd_twin(device)) return simd::compute_features(plan, arrays, device.threads());
  const auto& exec = engine::exec_of(device);
  const auto images = static_cast<int>(plan.images.size());
  const portable::FeatureViews views{view_of(arrays.planar),  view_of(arrays.images),    view_of(arrays.levels),
                                     view_of(arrays.samples), view_of(arrays.gradients), view_of(arrays.histograms),
                                     view_of(arrays.features)};
  Index done = 0;
  for (const int end : plan.stage_ends) {
    const Index end_pixel = end < images ? plan.images[end].first_pixel : plan.pixels;
    portable::shrink(exec, views, std::exchange(done, end_pixel), end_pixel);
  }
  portable::find_gradients(exec, views, plan.pixels);
  portable::count_votes(exec, views, plan.histograms);
  portable::normalise(exec, views, plan.cells);
}

void copy_windows(engine::Device& device, std::span<const Level> levels, std::span<const float> features,
                  std::span<const Window> windows, std::span<float> copies) {
  const auto level_table = view_of(levels);
  const auto window_table = view_of(windows);
  const auto from = view_of(features);
  const auto to = view_of(copies);
  Kokkos::parallel_for(
      "dpm::windows", engine::Range(engine::exec_of(device), 0, std::ssize(copies) / cell_features),
      KOKKOS_LAMBDA(Index item) {
        const auto& window = window_table[entry_of(item, window_table, &Window::first_cell)];
        const auto& level = level_table[window.level];
        const Index y = window.y + (item - window.first_cell) / window.size.columns;
        const Index x = window.x + (item - window.first_cell) % window.size.columns;
        const bool is_padding = y < 0 || x < 0 || y >= level.rows || x >= level.columns;
        const Index cell = level.first_cell + y * level.columns + x;
        for (int k = 0; k < cell_features; ++k)
          to[item * cell_features + k] =
              is_padding ? static_cast<float>(k == truncation_feature) : from[cell * cell_features + k];
      });
}

}  // namespace tessera::dpm
