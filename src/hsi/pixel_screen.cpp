#include "hsi/pixel_screen.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "hsi/kernels/stored_pixels.hpp"

namespace tessera::hsi {
namespace {

/// The tests of one stored value. They stay in its own type, and have no branch, so that their loops vectorise.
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

  /// The nearest stored value that is not taken for no-data.
  [[nodiscard]] Sample stored(double value) const {
    if constexpr (Limits::is_integer) {
      constexpr double limit = 0x1p53;
      const auto nearest = static_cast<Sample>(std::clamp(std::round(value), std::max<double>(Limits::min(), -limit),
                                                          std::min<double>(Limits::max(), limit)));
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

/// Fewer bands may reach full scale by chance, or because each was stretched to it.
Index min_saturated_bands(Index bands) { return std::max<Index>(3, bands / 20); }

Index band_step(const CubeLayout& layout) { return layout.offset(0, 0, 1); }

}  // namespace

void PixelScreen::start(std::vector<Index> bands) {
  bands_ = std::move(bands);
  is_judged_.assign(cube_.layout.bands, 0);
  for (const Index band : bands_) is_judged_[band] = 1;
  tally_ = {};
  tally_.lacking.resize(cube_.layout.bands);
}

ScreenTally PixelScreen::finish(Team& team) {
  auto all = tally_;
  auto& pixels = all.screened;
  const std::array fields = {&all.whole,        &all.partial,     &pixels.no_data,    &pixels.flat,
                             &pixels.saturated, &pixels.repeated, &pixels.gaps_filled};
  auto& counts = all.lacking;
  for (const Index* field : fields) counts.push_back(*field);
  team.sum(std::span(counts));
  for (std::size_t i = 0; i < fields.size(); ++i) *fields[i] = counts[cube_.layout.bands + i];
  counts.resize(cube_.layout.bands);
  return all;
}

template <class Sample>
PixelScreen::Verdict PixelScreen::judge_faulty(const Sample* pixel, bool may_be_saturated, ScreenTally& tally) const {
  const ValueTests<Sample> tests(cube_.no_data);
  const Index bands = std::ssize(bands_);
  const Index step = band_step(cube_.layout);
  Index missing = 0;
  Index at_peak = 0;
  auto peak = std::numeric_limits<Sample>::lowest();
  for (const Index band : bands_) {
    const Sample value = pixel[band * step];
    if (tests.is_missing(value)) {
      ++missing;
    } else if (value >= peak) {
      at_peak = value > peak ? 1 : at_peak + 1;
      peak = value;
    }
  }
  const bool is_saturated = may_be_saturated && tests.is_full_scale(peak) && at_peak >= min_saturated_bands(bands);
  if (missing == 0 && !is_saturated) return Verdict::whole;
  if (4 * missing <= bands && at_peak + missing == bands && !is_saturated) return Verdict::flat;
  if (2 * (missing + (is_saturated ? at_peak : 0)) <= bands) {
    ++tally.partial;
    for (const Index band : bands_) {
      const Sample value = pixel[band * step];
      tally.lacking[band] += tests.is_missing(value) || (is_saturated && value == peak) ? 1 : 0;
    }
  }
  if (is_saturated) return Verdict::saturated;
  return 4 * missing <= bands ? Verdict::gaps : Verdict::no_data;
}

template <class Sample>
std::vector<PixelScreen::Verdict> PixelScreen::judge_line(const Sample* line, ScreenTally& tally) const {
  const auto& layout = cube_.layout;
  const ValueTests<Sample> tests(cube_.no_data);
  std::vector<std::uint16_t> missing(layout.samples);
  std::vector<std::uint16_t> full(layout.samples);
  if (layout.bands_last) {
    for (Index sample = 0; sample < layout.samples; ++sample) {
      const Sample* pixel = line + sample * layout.bands;
      std::uint16_t lacks = 0;
      std::uint16_t peaks = 0;
      for (Index band = 0; band < layout.bands; ++band) {
        lacks += is_judged_[band] & static_cast<std::uint16_t>(tests.is_missing(pixel[band]));
        peaks += is_judged_[band] & static_cast<std::uint16_t>(tests.is_full_scale(pixel[band]));
      }
      missing[sample] = lacks;
      full[sample] = peaks;
    }
  } else {
    const Index samples = layout.samples;
    for (const Index band : bands_) {
      const Sample* __restrict__ row = line + band * samples;
      std::uint16_t* __restrict__ lacks = missing.data();
      std::uint16_t* __restrict__ peaks = full.data();
      for (Index sample = 0; sample < samples; ++sample) {
        lacks[sample] += tests.is_missing(row[sample]);
        peaks[sample] += tests.is_full_scale(row[sample]);
      }
    }
  }

  const Index bands = std::ssize(bands_);
  const StoredPixels judged{layout, nullptr, 0, 0, bands_.data(), bands, bands, cube_.no_data};
  const Index step = band_step(layout);
  std::vector<Verdict> verdicts(layout.samples, Verdict::whole);
  for (Index sample = 0; sample < layout.samples; ++sample) {
    const Sample* pixel = line + layout.offset(0, sample, 0);
    const auto is_repeated = [&](const std::vector<double>& fill) {
      return std::ranges::all_of(bands_,
                                 [&](Index band) { return static_cast<double>(pixel[band * step]) == fill[band]; });
    };
    const bool may_be_saturated = full[sample] >= min_saturated_bands(bands);
    if (missing[sample] == bands && tests.is_declared_missing(pixel[bands_.front() * step])) {
      verdicts[sample] = Verdict::no_data;
    } else if (judged.is_flat(pixel)) {
      verdicts[sample] = full[sample] > 0 ? Verdict::saturated : Verdict::flat;
    } else if (std::ranges::any_of(fill_spectra, is_repeated)) {
      verdicts[sample] = Verdict::repeated;
    } else if (missing[sample] > 0 || may_be_saturated) {
      verdicts[sample] = judge_faulty(pixel, may_be_saturated, tally);
    }
  }
  return verdicts;
}

template <class Sample>
void PixelScreen::fill_gaps(Sample* pixel) const {
  const ValueTests<Sample> tests(cube_.no_data);
  const Index step = band_step(cube_.layout);
  std::vector<double> spectrum;
  std::vector<Index> gaps;
  for (const Index band : bands_) {
    if (tests.is_missing(pixel[band * step])) gaps.push_back(std::ssize(spectrum));
    spectrum.push_back(static_cast<double>(pixel[band * step]) * cube_.gain(band) + cube_.offset(band));
  }
  filler->fill(spectrum, gaps);
  for (const Index gap : gaps) {
    const Index band = bands_[gap];
    pixel[band * step] = tests.stored((spectrum[gap] - cube_.offset(band)) / cube_.gain(band));
  }
}

void PixelScreen::sift(const std::byte* samples, Index lines, std::byte* mended) {
  const auto& layout = cube_.layout;
  ScreenTally found;
  found.lacking.resize(layout.bands);
  std::array<Index, 6> counts{};
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index line = 0; line < lines; ++line) {
      const auto verdicts = judge_line(reinterpret_cast<const Sample*>(samples) + layout.offset(line, 0, 0), found);
      for (Index sample = 0; sample < layout.samples; ++sample) {
        ++counts[static_cast<int>(verdicts[sample])];
        if (mended == nullptr || verdicts[sample] == Verdict::whole) continue;
        Sample* pixel = reinterpret_cast<Sample*>(mended) + layout.offset(line, sample, 0);
        if (verdicts[sample] == Verdict::gaps && filler) {
          fill_gaps(pixel);
        } else {
          for (const Index band : bands_) pixel[band * band_step(layout)] = 0;
        }
      }
    }
  });

  const auto count_of = [&](Verdict verdict) { return counts[static_cast<int>(verdict)]; };
  const std::scoped_lock lock(mutex_);
  tally_.whole += count_of(Verdict::whole);
  tally_.screened.gaps_filled += count_of(Verdict::gaps);
  tally_.screened.no_data += count_of(Verdict::no_data);
  tally_.screened.flat += count_of(Verdict::flat);
  tally_.screened.saturated += count_of(Verdict::saturated);
  tally_.screened.repeated += count_of(Verdict::repeated);
  tally_.partial += found.partial;
  std::ranges::transform(tally_.lacking, found.lacking, tally_.lacking.begin(), std::plus{});
}

void PixelScreen::inspect(const std::byte* samples, Index lines) { sift(samples, lines, nullptr); }
void PixelScreen::mend(std::byte* samples, Index lines) { sift(samples, lines, samples); }

}  // namespace tessera::hsi
