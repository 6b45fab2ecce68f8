#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "hsi/kernels/widen.hpp"
#include "linalg/blas.hpp"

namespace tessera::hsi {

/// What a map holds of a filter's output.
enum class Score {
  linear,
  squared_cosine,  ///< its square, over the whitened pixel's squared length
  angle            ///< the arc cosine of it over that length
};

template <Score Kind>
TESSERA_PORTABLE float score_of(double output, double squared_length) {
  if constexpr (Kind == Score::linear) return static_cast<float>(output);
  // A pixel of no length points nowhere, and so at no target.
  const double divisor = squared_length > 0 ? squared_length : 1;
  if constexpr (Kind == Score::squared_cosine) return static_cast<float>(output * output / divisor);
  return static_cast<float>(::acos(::fmin(::fmax(output / ::sqrt(divisor), -1.0), 1.0)));
}

/// Where the scores of consecutive pixels go, in device memory.
struct Planes {
  std::span<float> values;
  Index plane_stride;
  Index pixel_stride = 1;
  float blank = NAN;  ///< for a pixel that is left out

  [[nodiscard]] Planes from(Index plane, Index pixel) const {
    return {values.subspan(plane * plane_stride + pixel * pixel_stride), plane_stride, pixel_stride, blank};
  }
};

/// Adds the squares of each column of `outputs` to the chunk's squared lengths, which are first zeroed if `starts`.
/// Queued, as are the next two.
void add_squares(engine::Device& device, const linalg::WideMatrix& outputs, bool starts, const Chunk& chunk);

/// Fills a plane from each row of `outputs`.
void write_scores(engine::Device& device, const linalg::WideMatrix& outputs, Score score, const Chunk& chunk,
                  const Planes& planes);

/// Fills the plane after the first `count` with the number of each pixel's best: the least angle, or else the greatest.
void mark_best(engine::Device& device, Score score, Index count, Index pixels, const Planes& planes);

namespace simd {

/// An affine map in blocks of rows, each without the columns of zeros at its ends. So a triangle costs half as much.
struct PackedMap {
  static constexpr Index block_rows = 6;

  struct Block {
    Index first_column;
    Index columns;
    Index start;  ///< in `values`, of the rows' constants, which their (column, row) weights follow
  };

  PackedMap() = default;
  /// The last column of `weights` holds the constants.
  explicit PackedMap(const Matrix& weights);

  Index rows = 0;
  std::vector<Block> blocks;
  std::vector<double> values;
};

/// As `FilterBank`.
struct PackedFilterBank {
  PackedMap whitening;
  PackedMap filters;
  PackedMap synthesis;
  Score score = Score::linear;
  bool marks_best = false;
};

/// The twin of `widen`, the products and the three kernels above. A thread takes a few pixels through all of them
/// while they are in its cache. `band_maps` has one for each selected band.
void project(const PackedFilterBank& bank, const StoredPixels& pixels, std::span<const BandMap> band_maps,
             const Planes& planes, int threads);

}  // namespace simd
}  // namespace tessera::hsi
