// Confidence with a pixel to each lane. Each row is prepared once, and kept in a ring while samples fall on it.

#include <array>
#include <utility>
#include <vector>

#include "base/thread_share.hpp"
#include "stereo/kernels/confidence.hpp"
#include "stereo/kernels/signature_row.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/confidence_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<Level, widest_vector / 2> tag;
constexpr int lanes = hn::MaxLanes(tag);

class SampledRows {
 public:
  SampledRows(const Pairs& pairs, const Level* levels)
      : pairs_(pairs),
        levels_(levels),
        columns_(static_cast<int>(pairs.size.columns)),
        stride_(columns_ + 2 * widest_vector),
        greys_(stride_),
        ring_(2 * ring_rows * stride_) {
    held_.fill(-1);
  }

  /// A row of the batch: its levels from column -`confidence_reach` on, with holes far from any level.
  HWY_INLINE const Level* levels(Index row) {
    Level* const place = &ring_[2 * (row % ring_rows) * stride_];
    if (std::exchange(held_[row % ring_rows], row) != row) prepare(row, place);
    return place;
  }
  /// Where that row's sums of five samples' textures follow, from column 0 on.
  [[nodiscard]] Index textures_offset() const { return stride_; }

 private:
  static constexpr Index ring_rows = 2 * confidence_reach + 1;

  void prepare(Index row, Level* place) {
    constexpr int reach = confidence_reach;
    const int hole = -1 - agreement_tolerance(reach);
    const int padded = columns_ + 2 * reach;
    copy_clamped(levels_ + row * columns_, columns_, -reach, columns_ + reach, place);
    copy_clamped(pairs_.image(row / pairs_.size.rows, 0) + row % pairs_.size.rows * columns_, columns_, -reach - 1,
                 columns_ + reach + 1, greys_.data());
    for (int x = 0; x < padded; x += lanes) {
      const auto level = hn::LoadU(tag, place + x);
      hn::StoreU(hn::IfThenElse(level < hn::Zero(tag), hn::Set(tag, hole), level), tag, place + x);
      const auto step = hn::Abs(hn::LoadU(tag, &greys_[x]) - hn::LoadU(tag, &greys_[x + 2]));
      hn::StoreU(hn::Min(step, hn::Set(tag, max_sample_texture)), tag, place + stride_ + x);
    }
    for (int x = 0; x < columns_; x += lanes) {
      auto sum = hn::Zero(tag);
      for (int dx = 0; dx <= 2 * reach; dx += confidence_step) sum += hn::LoadU(tag, place + stride_ + x + dx);
      hn::StoreU(sum, tag, place + stride_ + x);
    }
  }

  const Pairs& pairs_;
  const Level* levels_;
  int columns_;
  Index stride_;
  std::vector<Level> greys_;
  std::vector<Level> ring_;
  std::array<Index, ring_rows> held_;
};

/// `confidence_of`, whose division is exact as a multiplication over this range.
HWY_INLINE hn::Vec<decltype(tag)> as_percent(hn::Vec<decltype(tag)> agreeing, hn::Vec<decltype(tag)> texture) {
  constexpr int whole = confidence_side * confidence_side * full_texture;
  constexpr int reciprocal = (100 << 16) / whole + 1;
  static_assert(whole * (reciprocal * whole - (100 << 16)) < 25 << 16 && whole % 25 == 0);
  const auto product = agreeing * hn::Min(texture, hn::Set(tag, full_texture));
  return hn::Max(hn::MulHigh(product, hn::Set(tag, reciprocal)), hn::Set(tag, 1));
}

}  // namespace

/// The rows [begin, end) of the batch.
void rate_rows(const Pairs& pairs, const Level* levels, std::uint8_t* confidence, Index begin, Index end) {
  const auto [rows, columns] = pairs.size;
  const hn::Rebind<std::uint8_t, decltype(tag)> narrow;
  SampledRows sampled(pairs, levels);
  const Index textures = sampled.textures_offset();
  std::vector<std::uint8_t> found(columns + widest_vector);
  for (Index row = begin; row < end; ++row) {
    const auto y = static_cast<int>(row % rows);
    const Level* around[confidence_side];
    for (int k = 0; k < confidence_side; ++k) {
      around[k] = sampled.levels(row - y + clamped(y - confidence_reach + k * confidence_step, static_cast<int>(rows)));
    }
    const auto min_level = hn::Set(tag, pairs.is_readable(row / rows) != 0 ? 0 : INT16_MAX);
    for (Index x = 0; x < columns; x += lanes) {
      const auto own = hn::LoadU(tag, around[confidence_side / 2] + confidence_reach + x);
      auto agreeing = hn::Zero(tag);
      auto texture = hn::Zero(tag);
      for (int k = 0; k < confidence_side; ++k) {
        const Level* samples = around[k];
        const auto too_far = hn::Set(tag, agreement_tolerance(k * confidence_step - confidence_reach) + 1);
        texture += hn::LoadU(tag, samples + textures + x);
        for (int dx = 0; dx <= 2 * confidence_reach; dx += confidence_step) {
          const auto apart = hn::Abs(hn::LoadU(tag, samples + x + dx) - own);
          agreeing -= hn::VecFromMask(tag, apart < too_far);
        }
      }
      const auto percent = hn::IfThenZeroElse(own < min_level, as_percent(agreeing, texture));
      hn::StoreU(hn::DemoteTo(narrow, percent), narrow, &found[x]);
    }
    std::copy_n(found.data(), columns, confidence + row * columns);
  }
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(rate_rows);

void rate_confidence(const Pairs& pairs, std::span<const Level> levels, std::span<std::uint8_t> confidence,
                     int threads) {
  share_among_threads(pairs.frames * pairs.size.rows, threads, [&](int /*thread*/, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(rate_rows)(pairs, levels.data(), confidence.data(), begin, end);
  });
}

}  // namespace tessera::stereo::simd
#endif
