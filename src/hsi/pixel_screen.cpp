#include "hsi/pixel_screen.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "hsi/kernels/stored_pixels.hpp"

namespace tessera::hsi {
namespace {

/// Marks the runs of zeros that a spectrum drops into from above `min_step`, and returns the greatest such drop of any
/// height. Dark water that was clipped at zero drops abruptly too, so a drop counts as no more than a part of the peak.
double mark_cuts(const std::vector<double>& values, double peak, double min_step, std::vector<char>& is_gap) {
  constexpr double max_share_of_peak = 0.1;
  const Index bands = std::ssize(values);
  double greatest = 0;
  for (Index first = 0, end = 0; first < bands; first = end + 1) {
    for (end = first; end < bands && values[end] == 0;) ++end;
    if (end - first < min_cut_bands(bands) || is_gap[first] != 0) continue;
    const auto height = [&](Index band) { return band >= 0 && band < bands && is_gap[band] == 0 ? values[band] : 0; };
    const double step = std::min(std::max(height(first - 1), height(end)), max_share_of_peak * peak);
    greatest = std::max(greatest, step);
    if (step > min_step) std::fill(is_gap.begin() + first, is_gap.begin() + end, 1);
  }
  return greatest;
}

Index band_step(const CubeLayout& layout) { return layout.offset(0, 0, 1); }

}  // namespace

void ScreenTally::add_range(double low, double high, Index at_high) {
  lowest = std::min(lowest, low);
  if (low <= 0) faintest = std::min(faintest, std::max(high, -low));
  if (high >= greatest) plateau = high > greatest ? at_high : std::max(plateau, at_high);
  greatest = std::max(greatest, high);
}

void PixelScreen::start(std::vector<Index> bands) {
  bands_ = std::move(bands);
  runs_.clear();
  for (const Index band : bands_) {
    if (runs_.empty() || runs_.back().second != band) runs_.emplace_back(band, band);
    ++runs_.back().second;
  }
  tally_ = {};
  tally_.lacking.resize(cube_.layout.bands);
}

ScreenTally PixelScreen::finish(Team& team) {
  auto all = tally_;
  auto& pixels = all.screened;
  const std::array fields = {&all.whole,      &all.faulty,  &all.level,        &all.clipped,     &all.partial,
                             &pixels.no_data, &pixels.flat, &pixels.saturated, &pixels.repeated, &pixels.gaps_filled};
  auto& counts = all.lacking;
  for (const Index* field : fields) counts.push_back(*field);
  team.sum(std::span(counts));
  for (std::size_t i = 0; i < fields.size(); ++i) *fields[i] = counts[cube_.layout.bands + i];
  counts.resize(cube_.layout.bands);
  std::array bounds = {-all.lowest, -all.faintest, all.greatest, all.cut_step};
  team.max(std::span<double>(bounds));
  all.cut_step = bounds[3];
  Index plateau = all.greatest == bounds[2] ? all.plateau : 0;
  team.max(std::span(&plateau, 1));
  std::tie(all.lowest, all.faintest, all.greatest, all.plateau) =
      std::tuple(-bounds[0], -bounds[1], bounds[2], plateau);
  return all;
}

/// On the bands that are checked.
struct PixelScreen::Faults {
  std::vector<double> values;
  std::vector<char> is_gap;
  double cut_step = 0;
  /// Of the values that are no gaps, or overflowed.
  double low = HUGE_VAL;
  double peak = -HUGE_VAL;
  Index at_peak = 0;
  bool is_saturated = false;
};

template <class Sample>
PixelScreen::Faults PixelScreen::find_faults(const Sample* pixel) const {
  const ValueTests<Sample> tests(cube_.no_data);
  const Index bands = std::ssize(bands_);
  const Index step = band_step(cube_.layout);
  Faults faults{std::vector<double>(bands), std::vector<char>(bands)};
  bool peak_is_full_scale = false;
  for (Index i = 0; i < bands; ++i) {
    const Sample stored = pixel[bands_[i] * step];
    const double value = faults.values[i] = static_cast<double>(stored);
    const bool is_missing = tests.is_missing(stored) || value < limits.floor;
    faults.is_gap[i] = static_cast<char>(is_missing || tests.is_overflow(stored));
    if (is_missing) continue;
    faults.low = std::min(faults.low, value);
    if (value < faults.peak) continue;
    faults.at_peak = value > faults.peak ? 1 : faults.at_peak + 1;
    faults.peak = value;
    peak_is_full_scale = tests.is_full_scale(stored);
  }
  faults.is_saturated =
      (peak_is_full_scale || faults.peak == limits.ceiling) && faults.at_peak >= min_saturated_bands(bands);
  faults.cut_step = mark_cuts(faults.values, faults.peak, limits.cut_step, faults.is_gap);
  return faults;
}

PixelScreen::Verdict PixelScreen::classify_by_faults(const Faults& faults, ScreenTally& tally) const {
  const Index bands = std::ssize(bands_);
  const auto lacks = [&](Index i) {
    return faults.is_gap[i] != 0 || (faults.is_saturated && faults.values[i] == faults.peak);
  };
  Index lacking = 0;
  for (Index i = 0; i < bands; ++i) lacking += lacks(i) ? 1 : 0;
  const bool is_fillable = !faults.is_saturated && 4 * lacking <= bands;
  if (is_fillable && lacking > 0 && faults.low == faults.peak) return Verdict::flat;
  if (is_fillable && faults.low <= 0 && std::max(faults.peak, -faults.low) < limits.faint) return Verdict::flat;
  if (lacking > 0 && 2 * lacking <= bands) {
    ++tally.partial;
    for (Index i = 0; i < bands; ++i) tally.lacking[bands_[i]] += lacks(i) ? 1 : 0;
  }
  if (!is_fillable) return faults.is_saturated ? Verdict::saturated : Verdict::no_data;
  tally.cut_step = std::max(tally.cut_step, faults.cut_step);
  tally.add_range(faults.low, faults.peak, faults.at_peak);
  return lacking > 0 ? Verdict::gaps : Verdict::whole;
}

template <class Sample>
std::vector<PixelScreen::Verdict> PixelScreen::classify_line(const Sample* line, ScreenTally& tally) const {
  const auto& layout = cube_.layout;
  const ValueTests<Sample> tests(cube_.no_data);
  const LineScan<Sample> scan(cube_, runs_, line);
  const Index bands = std::ssize(bands_);
  const StoredPixels checked{layout, nullptr, 0, 0, bands_.data(), bands, bands, cube_.no_data};
  const Index step = band_step(layout);
  std::vector<Verdict> verdicts(layout.samples, Verdict::whole);
  for (Index sample = 0; sample < layout.samples; ++sample) {
    const Sample* pixel = line + layout.offset(0, sample, 0);
    const auto is_repeated = [&](const std::vector<double>& fill) {
      return std::ranges::all_of(bands_,
                                 [&](Index band) { return static_cast<double>(pixel[band * step]) == fill[band]; });
    };
    const auto low = static_cast<double>(scan.lows[sample]);
    const auto high = static_cast<double>(scan.highs[sample]);
    const bool at_full_scale = tests.is_full_scale(scan.highs[sample]);
    if (scan.missing[sample] == bands && tests.is_declared_missing(pixel[bands_.front() * step])) {
      verdicts[sample] = Verdict::no_data;
    } else if (low == high && checked.is_flat(pixel)) {
      constexpr double max_measured = 1e30;
      const Verdict flat = high > 0 && high < max_measured ? Verdict::level : Verdict::flat;
      verdicts[sample] = at_full_scale || high == limits.ceiling ? Verdict::level_saturated : flat;
    } else if (std::ranges::any_of(fill_spectra, is_repeated)) {
      verdicts[sample] = Verdict::repeated;
    } else if (scan.missing[sample] > 0 || scan.zeros[sample] >= min_cut_bands(bands) || at_full_scale ||
               low < limits.floor || high < limits.faint || high >= std::min(tally.greatest, limits.ceiling)) {
      verdicts[sample] = classify_by_faults(find_faults(pixel), tally);
      tally.faulty += verdicts[sample] == Verdict::whole ? 0 : 1;
    } else {
      tally.add_range(low, high, 0);
    }
  }
  return verdicts;
}

template <class Sample>
void PixelScreen::fill_gaps(Sample* pixel) const {
  auto faults = find_faults(pixel);
  auto& spectrum = faults.values;
  std::vector<Index> gaps;
  for (Index i = 0; i < std::ssize(bands_); ++i) {
    if (faults.is_gap[i] != 0) gaps.push_back(i);
    spectrum[i] = spectrum[i] * cube_.gain(bands_[i]) + cube_.offset(bands_[i]);
  }
  filler->fill(spectrum, gaps);
  const ValueTests<Sample> tests(cube_.no_data);
  for (const Index gap : gaps) {
    const Index band = bands_[gap];
    pixel[band * band_step(cube_.layout)] = tests.stored((spectrum[gap] - cube_.offset(band)) / cube_.gain(band));
  }
}

void PixelScreen::sift(const std::byte* samples, Index lines, std::byte* mended) {
  const auto& layout = cube_.layout;
  ScreenTally found;
  found.lacking.resize(layout.bands);
  std::array<Index, 8> counts{};
  const auto is_kept = [&](Verdict verdict) {
    return verdict == Verdict::whole || (spares_clipped && verdict == Verdict::saturated) ||
           (spares_level && (verdict == Verdict::level || verdict == Verdict::level_saturated));
  };
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index line = 0; line < lines; ++line) {
      const auto verdicts = classify_line(reinterpret_cast<const Sample*>(samples) + layout.offset(line, 0, 0), found);
      for (Index sample = 0; sample < layout.samples; ++sample) {
        ++counts[static_cast<int>(verdicts[sample])];
        if (mended == nullptr || is_kept(verdicts[sample])) continue;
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
  tally_.screened.flat += count_of(Verdict::flat) + count_of(Verdict::level);
  tally_.screened.saturated += count_of(Verdict::saturated) + count_of(Verdict::level_saturated);
  tally_.level += count_of(Verdict::level) + count_of(Verdict::level_saturated);
  tally_.clipped += count_of(Verdict::saturated);
  tally_.screened.repeated += count_of(Verdict::repeated);
  tally_.faulty += found.faulty;
  tally_.partial += found.partial;
  tally_.cut_step = std::max(tally_.cut_step, found.cut_step);
  tally_.lowest = std::min(tally_.lowest, found.lowest);
  tally_.faintest = std::min(tally_.faintest, found.faintest);
  tally_.add_range(HUGE_VAL, found.greatest, found.plateau);
  std::ranges::transform(tally_.lacking, found.lacking, tally_.lacking.begin(), std::plus{});
}

void PixelScreen::count(const std::byte* samples, Index lines) {
  const auto& layout = cube_.layout;
  Index whole = 0;
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    const ValueTests<Sample> tests(cube_.no_data);
    for (Index line = 0; line < lines; ++line) {
      const Sample* const stored = reinterpret_cast<const Sample*>(samples) + layout.offset(line, 0, 0);
      const LineScan<Sample> scan(cube_, runs_, stored);
      for (Index sample = 0; sample < layout.samples; ++sample) {
        const auto lacks = [&](Index band) {
          return tests.is_declared_missing(stored[layout.offset(0, sample, band)]);
        };
        whole += scan.missing[sample] > 0 && std::ranges::any_of(bands_, lacks) ? 0 : 1;
      }
    }
  });
  const std::scoped_lock lock(mutex_);
  tally_.whole += whole;
}

void PixelScreen::add_plain(const ScreenTally& plain) {
  tally_.whole += plain.whole;
  tally_.screened.flat += plain.screened.flat;
  tally_.lowest = std::min(tally_.lowest, plain.lowest);
  tally_.faintest = std::min(tally_.faintest, plain.faintest);
}

void PixelScreen::inspect(const std::byte* samples, Index lines) { sift(samples, lines, nullptr); }
void PixelScreen::mend(std::byte* samples, Index lines) { sift(samples, lines, samples); }

}  // namespace tessera::hsi
