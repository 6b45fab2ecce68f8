#include "stereo/row_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera::stereo {
namespace {

constexpr int patch_side = 16;
constexpr int max_row_shift = 4;
constexpr int row_shifts = 2 * max_row_shift + 1;

/// Some rows of a rectified image, and the patches in them.
class PatchRows {
 public:
  PatchRows(std::span<const std::uint8_t> raw, ImageSize raw_size, const Camera& camera, Index top, ImageSize size)
      : columns_(size.columns), levels_(size.pixels()), moments_(size.pixels()) {
    for (Index y = 0; y < size.rows; ++y) {
      for (Index x = 0; x < columns_; ++x) {
        const auto place = raw_place(camera, {static_cast<double>(x), static_cast<double>(top + y)});
        levels_[y * columns_ + x] = sample_at(raw, raw_size, place);
      }
    }
    const std::vector<std::int16_t> ones(patch_side * columns_, 1);
    for (Index y = 0; y + patch_side <= size.rows; ++y) {
      for (Index x = 0; x + patch_side <= columns_; ++x) {
        const double sum = dot(at(y, x), ones.data());
        const double scatter = dot(at(y, x), at(y, x)) - sum * sum / area;
        moments_[y * columns_ + x] = {sum, scatter >= min_variance * area ? 1 / std::sqrt(scatter) : 0};
      }
    }
  }

  /// Normalised, so that the cameras' exposures may differ. 0 where either patch is blank.
  [[nodiscard]] double correlation(Index x, const PatchRows& other, Index other_y, Index other_x) const {
    const auto& own = moments_[x];
    const auto& theirs = other.moments_[other_y * columns_ + other_x];
    return (dot(at(0, x), other.at(other_y, other_x)) - own.sum * theirs.sum / area) * own.weight * theirs.weight;
  }

 private:
  static constexpr double area = patch_side * patch_side;
  static constexpr double min_variance = 9;

  struct Moments {
    double sum = 0;
    double weight = 0;
  };

  [[nodiscard]] const std::int16_t* at(Index y, Index x) const { return &levels_[y * columns_ + x]; }

  [[nodiscard]] int dot(const std::int16_t* a, const std::int16_t* b) const {
    int sum = 0;
    for (int y = 0; y < patch_side; ++y, a += columns_, b += columns_) {
      // Unrolled, the loop would not become one of vectors.
#pragma GCC unroll 1
      for (int x = 0; x < patch_side; ++x) sum += a[x] * b[x];
    }
    return sum;
  }

  Index columns_;
  std::vector<std::int16_t> levels_;
  std::vector<Moments> moments_;
};

/// How many rows off the best match of the patch at `x` lies. An edge matches on many rows, and so says nothing.
std::optional<double> row_error(const PatchRows& left, Index x, const PatchRows& right, Index first_x, Index last_x) {
  std::array<double, row_shifts> best{};
  for (int shift = 0; shift < row_shifts; ++shift) {
    for (Index right_x = first_x; right_x <= last_x; ++right_x) {
      best[shift] = std::max(best[shift], left.correlation(x, right, shift, right_x));
    }
  }
  const auto peak = static_cast<int>(std::ranges::max_element(best) - best.begin());
  constexpr double min_correlation = 0.8;
  if (best[peak] < min_correlation) return std::nullopt;
  for (int shift = 0; shift < row_shifts; ++shift) {
    if (std::abs(shift - peak) > 1 && 1 - best[shift] <= 2 * (1 - best[peak]) + 0.01) return std::nullopt;
  }
  double offset = peak - max_row_shift;
  if (peak > 0 && peak + 1 < row_shifts) {
    offset += (best[peak + 1] - best[peak - 1]) / (2 * (2 * best[peak] - best[peak - 1] - best[peak + 1]));
  }
  // A false match may lie on any row, and must not outweigh many true ones.
  constexpr double max_error = 2;
  return std::min(std::abs(offset), max_error);
}

}  // namespace

void RowErrors::add(const GreyPair& raw, const Rig& rig) {
  constexpr Index max_columns = 1000;
  const auto factor = static_cast<int>(divide_up(rig.size.columns, max_columns));
  const auto small = shrunk(rig, factor);
  const auto [rows, columns] = small.size;
  constexpr Index band_rows = patch_side + 2 * max_row_shift;
  if (rows < band_rows || columns < patch_side) return;
  const auto pair = shrunk(raw, factor);
  pixel_ = factor;
  // The models differ most at the image's edges.
  const Index bands = std::clamp<Index>(rows / patch_side, 2, 12);
  const Index step = std::max<Index>(patch_side, columns / 32);
  for (Index band = 0; band < bands; ++band) {
    const Index top = (rows - band_rows) * band / (bands - 1);
    const PatchRows left(pair.left, pair.size, (*small.cameras)[0], top + max_row_shift, {patch_side, columns});
    const PatchRows right(pair.right, pair.size, (*small.cameras)[1], top, {band_rows, columns});
    for (Index x = columns - patch_side; x >= 0; x -= step) {
      const auto offset = std::clamp<double>(small.disparity_offset_px, -max_columns, max_columns);
      const Index at_infinity = x + std::lround(offset);
      const auto error = row_error(left, x, right, std::max<Index>(0, at_infinity - columns / 4),
                                   std::min(at_infinity + max_row_shift, columns - patch_side));
      if (error) errors_.push_back(*error);
    }
  }
}

double RowErrors::mean() const {
  return pixel_ * std::accumulate(errors_.begin(), errors_.end(), 0.0) / static_cast<double>(errors_.size());
}

double RowErrors::variance_of_mean() const {
  const double centre = mean();
  double scatter = 0;
  for (const double error : errors_) scatter += std::pow(pixel_ * error - centre, 2);
  return scatter / std::pow(errors_.size(), 2);
}

bool RowErrors::is_clearly_less_than(const RowErrors& other) const {
  constexpr std::size_t min_patches = 20;
  constexpr double max_mean = 0.75;
  if (errors_.size() < min_patches || mean() > max_mean * pixel_) return false;
  // Rows that are further apart than the search reaches leave few matches.
  if (other.errors_.size() < errors_.size() / 4) return true;
  constexpr double standard_errors = 4;
  constexpr double min_difference = 0.05;
  const double chance = standard_errors * std::sqrt(variance_of_mean() + other.variance_of_mean());
  return other.mean() - mean() > std::max(chance, min_difference * pixel_);
}

}  // namespace tessera::stereo
