#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/cube.hpp"

// The quick look that the screen takes at every stored value, to find the few pixels that need a closer one.
namespace tessera::hsi {

/// The tests of one stored value. They stay in its own type, and have no branch, so that loops over them vectorise.
template <class Sample>
class ValueTests {
 public:
  explicit ValueTests(double no_data) {
    const bool in_range =
        no_data >= static_cast<double>(Limits::lowest()) && no_data <= static_cast<double>(Limits::max());
    // 2^63 and 2^64 are the nearest doubles to the greatest 64-bit integers.
    no_data_ =
        !in_range ? 0 : (no_data == static_cast<double>(Limits::max()) ? Limits::max() : static_cast<Sample>(no_data));
    has_no_data_ = static_cast<double>(no_data_) == no_data;
  }

  [[nodiscard]] bool is_declared_missing(Sample value) const {
    if constexpr (Limits::is_integer) {
      return has_no_data_ & (value == no_data_);
    } else {
      return (has_no_data_ & (value == no_data_)) | !(std::abs(value) <= Limits::max());
    }
  }

  /// Many products mark bands with -9999 and do not say so.
  [[nodiscard]] bool is_missing(Sample value) const {
    if constexpr (Limits::is_signed && sizeof(Sample) > 1) {
      return is_declared_missing(value) | (value == static_cast<Sample>(-9999));
    } else {
      return is_declared_missing(value);
    }
  }

  /// The top of a converter of 10 bits or more, or of the type.
  static bool is_full_scale(Sample value) {
    if constexpr (Limits::is_integer) {
      using Bits = std::make_unsigned_t<Sample>;
      constexpr auto lowest = static_cast<Sample>(sizeof(Sample) == 1 ? Limits::max() : 1023);
      return (value >= lowest) & ((static_cast<Bits>(value) & static_cast<Bits>(static_cast<Bits>(value) + 1)) == 0);
    } else {
      return false;
    }
  }

  /// A value that overflowed its type is no measurement. In 8 bits it may be the top of a stretch.
  static bool is_overflow(Sample value) { return Limits::is_integer && sizeof(Sample) > 1 && value == Limits::max(); }

  /// The nearest stored value that is not taken for no-data.
  [[nodiscard]] Sample stored(double value) const {
    if constexpr (Limits::is_integer) {
      constexpr double limit = 0x1p53;
      const auto nearest =
          static_cast<Sample>(std::clamp(std::round(value), std::max(static_cast<double>(Limits::min()), -limit),
                                         std::min(static_cast<double>(Limits::max()), limit)));
      return is_missing(nearest) ? static_cast<Sample>(nearest > 0 ? nearest - 1 : nearest + 1) : nearest;
    } else {
      const auto nearest = static_cast<Sample>(value);
      return is_missing(nearest) ? std::nextafter(nearest, Sample{1}) : nearest;
    }
  }

 private:
  using Limits = std::numeric_limits<Sample>;
  Sample no_data_;
  bool has_no_data_;
};

/// The first of each run of neighbouring bands, and the one after its last.
using BandRuns = std::vector<std::pair<Index, Index>>;

/// For each pixel of a line, over the bands that are screened.
template <class Sample>
struct LineScan {
  LineScan(const Cube& cube, const BandRuns& screened, const Sample* line)
      : missing(cube.layout.samples), zeros(missing), lows(missing.size(), top), highs(missing.size(), bottom) {
    const ValueTests<Sample> tests(cube.no_data);
    const auto& layout = cube.layout;
    if (layout.bands_last) {
      for (Index sample = 0; sample < layout.samples; ++sample)
        add_pixel(tests, screened, line + sample * layout.bands, sample);
    } else {
      for (const auto& [first, end] : screened) {
        for (Index band = first; band < end; ++band) add_band(tests, line + band * layout.samples);
      }
    }
  }

  std::vector<std::uint16_t> missing;
  std::vector<std::uint16_t> zeros;
  /// Of all values but NaN, so they mean little where some are missing.
  std::vector<Sample> lows;
  std::vector<Sample> highs;

 private:
  static constexpr Sample top = std::numeric_limits<Sample>::max();
  static constexpr Sample bottom = std::numeric_limits<Sample>::lowest();

  void add_band(ValueTests<Sample> tests, const Sample* row) {
    std::uint16_t* const lacks = missing.data();
    std::uint16_t* const blanks = zeros.data();
    Sample* const low = lows.data();
    Sample* const high = highs.data();
    const Index samples = std::ssize(missing);
#pragma omp simd
    for (Index i = 0; i < samples; ++i) {
      const Sample value = row[i];
      lacks[i] += tests.is_missing(value);
      blanks[i] += value == 0;
      low[i] = value < low[i] ? value : low[i];
      high[i] = value > high[i] ? value : high[i];
    }
  }

  void add_pixel(ValueTests<Sample> tests, const BandRuns& screened, const Sample* pixel, Index sample) {
    std::uint16_t lacks = 0;
    std::uint16_t blanks = 0;
    Sample low = top;
    Sample high = bottom;
    for (const auto& run : screened) {
      const Index first = run.first;
      const Index end = run.second;
#pragma omp simd reduction(+ : lacks, blanks) reduction(min : low) reduction(max : high)
      for (Index band = first; band < end; ++band) {
        const Sample value = pixel[band];
        lacks += tests.is_missing(value);
        blanks += value == 0;
        low = value < low ? value : low;
        high = value > high ? value : high;
      }
    }
    missing[sample] = lacks;
    zeros[sample] = blanks;
    lows[sample] = low;
    highs[sample] = high;
  }
};

}  // namespace tessera::hsi
