#include "hsi/screening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "hsi/band_screen.hpp"
#include "hsi/value_limits.hpp"

namespace tessera::hsi {
namespace {

/// A centre this many variances from the mean, squared, costs three digits of the covariance.
constexpr double max_squared_offset = 1e3;

/// Fill such as -3e38 would pull the centre so far from the pixels that they rounded to one value.
void blank_flat_pixels(const CubeLayout& layout, const std::vector<Index>& bands, std::byte* line) {
  const StoredPixels pixels{layout, line, 0, 0, bands.data(), 0, std::ssize(bands), 0};
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index sample = 0; std::numeric_limits<Sample>::has_quiet_NaN && sample < layout.samples; ++sample) {
      Sample* const pixel = reinterpret_cast<Sample*>(line) + layout.offset(0, sample, 0);
      if (!pixels.is_flat(pixel)) continue;
      for (const Index band : bands) pixel[layout.offset(0, 0, band)] = std::numeric_limits<Sample>::quiet_NaN();
    }
  });
}

/// Indices into `moments.bands`.
std::vector<Index> varying_bands(const Moments& moments) {
  auto varying = first_indices(std::ssize(moments.bands));
  std::erase_if(
      varying, [&](Index band) { return !(moments.covariance(band, band) > std::pow(1e-15 * moments.mean[band], 2)); });
  return varying;
}

}  // namespace

Screening::Screening(Scene& scene, MomentMeter& meter, PixelSample& sample, const StatisticsSettings& settings)
    : scene_(scene),
      meter_(meter),
      sample_(sample),
      cube_(scene.cube()),
      wants_screen_(settings.screens),
      needs_ranges_(settings.criterion == Criterion::id),
      survey_(cube_),
      border_(cube_),
      screen_(std::make_shared<PixelScreen>(cube_)),
      centres_(cube_.layout.bands) {}

/// Reads a few lines, the same on every rank, to learn which bands vary and roughly where their means lie.
void Screening::probe() {
  const Timers::Busy busy(scene_.timers(), Activity::read);
  const auto unflagged = survey_.unflagged_bands(false);
  std::vector<std::byte> samples(cube_.layout.line_bytes());
  for (const Index quarter : {2, 1, 3}) {
    const auto undecided = survey_.unflagged_bands(false);
    if (undecided.empty()) break;
    cube_.read({cube_.layout.lines * quarter / 4, 1}, samples.data());
    if (wants_screen_ && std::ssize(unflagged) >= min_screened_bands)
      blank_flat_pixels(cube_.layout, unflagged, samples.data());
    survey_.add(samples.data(), 1, undecided);
  }
  bands_ = survey_.unflagged_bands(true);
  if (cube_.has_small_integers) return;
  for (const Index band : bands_) centres_[band] = survey_.of(band).sum / static_cast<double>(survey_.of(band).count);
}

void Screening::measure() {
  auto surveyed = survey_.unflagged_bands(false);
  if (needs_ranges_) surveyed.insert(surveyed.end(), bands_.begin(), bands_.end());
  screen_->start(bands_);
  scene_.require_bands(bands_, is_on());
  scene_.observe_reads([&](LineRange lines, const std::byte* samples) {
    survey_.add(samples, lines.count, surveyed);
    sample_.add(lines, samples);
    if (!is_on() || is_mending_) return;
    screen_->inspect(samples, lines.count);
    border_.add(lines, samples, bands_);
  });
  moments_ = meter_.accumulate(scene_, bands_, select(centres_, bands_));
  scene_.observe_reads(nullptr);
  survey_.merge_ranges(scene_.team);
  tally_ = screen_->finish(scene_.team);
}

void Screening::measure_again() {
  // Later passes read through the screen too, after this object has gone.
  const auto read_and_mend = [read = cube_.read, screen = screen_](LineRange lines, std::byte* samples) {
    read(lines, samples);
    screen->mend(samples, lines.count);
  };
  scene_.reread(is_mending_ && is_on() ? read_and_mend : cube_.read);
  measure();
}

void Screening::drop(const std::vector<Index>& bands, std::vector<Index>& record) {
  std::erase_if(bands_, [&](Index band) { return std::ranges::binary_search(bands, band); });
  record.insert(record.end(), bands.begin(), bands.end());
  std::ranges::sort(record);
}

bool Screening::is_noisy() {
  bool found = has_noise(on_bands(moments_, varying_bands(moments_)), cube_);
  scene_.team.broadcast(std::span(&found, 1));
  return found;
}

void Screening::limit_values() {
  const auto sample = [&] { return sample_.gather(scene_.team, PixelSample::few_pixels, bands_, bands_, true); };
  screen_->limits = find_value_limits(cube_, moments_, tally_, sample, [&] { return is_noisy(); });
  if (screen_->limits == ValueLimits{}) return;
  is_mending_ = true;
  measure_again();
}

void Screening::leave_out_fill() {
  const auto often_missing = often_missing_bands(bands_, tally_);
  auto& fills = screen_->fill_spectra = border_.repeated_spectra(scene_.team);
  // The kernels know nothing of saturation, or of no-data that the file does not declare.
  if (often_missing.empty() && fills.empty() && moments_.pixels == tally_.whole) return;
  drop(often_missing, dropped_.often_missing);
  is_mending_ = true;
  measure_again();
  if (fills.empty()) return;

  // In a scene with no noise, every pixel of a pure material or of the background is the same.
  const bool has_exact_copies = !is_noisy();
  const auto is_material = [&](const std::vector<double>& stored) {
    double sum = 0;
    for (const Index band : bands_) sum += stored[band] * cube_.gain(band) + cube_.offset(band);
    return has_exact_copies && sum > 0;
  };
  if (std::erase_if(fills, is_material) > 0) measure_again();
}

void Screening::centre_on_mean() {
  if (cube_.has_small_integers) return;
  bool is_far = false;
  auto means = centres_;
  for (Index i = 0; i < std::ssize(bands_); ++i) {
    const Index band = bands_[i];
    const double offset = centres_[band] * cube_.gain(band) + cube_.offset(band) - moments_.mean[i];
    is_far = is_far || offset * offset > max_squared_offset * moments_.covariance(i, i);
    if (cube_.gain(band) != 0) means[band] = (moments_.mean[i] - cube_.offset(band)) / cube_.gain(band);
  }
  if (!is_far) return;
  centres_ = means;
  moments_ = meter_.accumulate(scene_, bands_, select(centres_, bands_));
}

/// A band may vary only in pixels that are left out.
void Screening::drop_constant_bands() {
  const auto before = moments_.bands;
  moments_ = on_bands(moments_, varying_bands(moments_));
  std::ranges::set_difference(before, moments_.bands, std::back_inserter(dropped_.constant));
  std::ranges::sort(dropped_.constant);
}

void Screening::drop_noise_and_fill_gaps() {
  const Stopwatch algebra;
  decomposition = decompose_with_noise(moments_);
  decomposing_seconds = algebra.seconds();
  scene_.timers().add(Activity::compute, decomposing_seconds);
  dropped_.noise = noise_bands(moments_, decomposition->noise, cube_);
  scene_.team.broadcast_resized(dropped_.noise);
  if (!dropped_.noise.empty()) decomposition.reset();
  auto kept = first_indices(std::ssize(moments_.bands));
  std::erase_if(kept, [&](Index i) { return std::ranges::binary_search(dropped_.noise, moments_.bands[i]); });
  moments_ = on_bands(moments_, kept);

  const bool can_fill = tally_.screened.gaps_filled > 0 && moments_.pixels > std::ssize(moments_.bands);
  const bool noise_cost_pixels =
      std::ranges::any_of(dropped_.noise, [&](Index band) { return tally_.lacking[band] > 0; });
  if (!can_fill && !noise_cost_pixels) return;
  decomposition.reset();
  bands_ = moments_.bands;
  if (moments_.pixels > std::ssize(bands_)) screen_->filler.emplace(moments_, scene_.team);
  is_mending_ = true;
  measure_again();
}

void Screening::refuse_if_unusable() const {
  if (moments_.bands.empty()) {
    if (std::ssize(dropped_.flagged) == cube_.layout.bands)
      throw InputError(fmt::format("{}: the header flags every band as bad", cube_.name));
    if (dropped_.constant.empty()) throw InputError(fmt::format("{}: every value is no-data or NaN", cube_.name));
    throw InputError(fmt::format("{}: no band varies: {} are constant, {} are all no-data and {} are flagged bad",
                                 cube_.name, dropped_.constant.size(), dropped_.empty.size(), dropped_.flagged.size()));
  }
  if (moments_.pixels < 2) {
    const Index fill = tally_.screened.flat + tally_.screened.saturated + tally_.screened.repeated;
    throw InputError(
        fmt::format("{}: too few pixels for a covariance: {} of {} are free of no-data and NaN{}", cube_.name,
                    moments_.pixels + fill, cube_.layout.pixels(),
                    fill == 0 ? "" : fmt::format(", and {} of those look like fill; --screen off keeps them", fill)));
  }
  // VCA works in single precision, and the eigenvalue tests square the variances.
  for (Index band = 0; band < std::ssize(moments_.bands); ++band) {
    if (moments_.covariance(band, band) + moments_.mean[band] * moments_.mean[band] < 1e50) continue;
    throw InputError(
        fmt::format("{}: band {} holds absurdly large values; is the data type, byte order, scale or "
                    "no-data value wrong?",
                    cube_.name, moments_.bands[band]));
  }
}

void Screening::run(Statistics& statistics) {
  probe();
  measure();
  dropped_ = survey_.dropped_bands();
  if (const auto varying = survey_.unflagged_bands(true); varying != bands_) {
    bands_ = varying;
    measure_again();
  }
  if (is_on()) limit_values();
  if (is_on()) leave_out_fill();
  if (moments_.pixels >= 2) centre_on_mean();
  refuse_if_unusable();
  drop_constant_bands();
  refuse_if_unusable();
  if (is_on()) drop_noise_and_fill_gaps();

  auto pixels = tally_.screened;
  if (!screen_->filler) pixels.gaps_filled = 0;
  pixels.no_data = cube_.layout.pixels() - moments_.pixels - pixels.flat - pixels.saturated - pixels.repeated;
  // Where no pixel is left out, later passes need not look at bands that they do not use.
  if (moments_.pixels == cube_.layout.pixels()) scene_.require_bands({}, false);
  statistics.moments = std::move(moments_);
  statistics.dropped = dropped_;
  statistics.screened = pixels;
}

}  // namespace tessera::hsi
