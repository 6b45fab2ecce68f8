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

Screening::Screening(Scene& scene, const ScreenSettings& settings)
    : scene_(scene),
      state_(*scene.state_),
      cube_(scene.cube()),
      settings_(settings),
      survey_(cube_),
      border_(cube_),
      screen_(std::make_shared<PixelScreen>(cube_)),
      centres_(cube_.layout.bands) {
  state_.sample.open(scene.cube());
  state_.needs_eigensystems = settings.needs_eigensystems;
}

/// Reads a few lines, the same on every rank, to learn which bands vary and roughly where their means lie.
void Screening::probe() {
  const Timers::Busy busy(scene_.timers(), Activity::read);
  const auto unflagged = survey_.unflagged_bands(false);
  std::vector<std::byte> samples(cube_.layout.line_bytes());
  for (const Index quarter : {2, 1, 3}) {
    if (survey_.unflagged_bands(false).empty()) break;
    cube_.read({cube_.layout.lines * quarter / 4, 1}, samples.data());
    if (settings_.screens && std::ssize(unflagged) >= min_screened_bands)
      blank_flat_pixels(cube_.layout, unflagged, samples.data());
    // Exact sums need no mean, and as a rule a few pixels show that a band varies.
    if (cube_.has_small_integers) survey_.add(samples.data(), 1, survey_.unflagged_bands(false), 16);
    survey_.add(samples.data(), 1, survey_.unflagged_bands(false));
  }
  bands_ = survey_.unflagged_bands(true);
  if (cube_.has_small_integers) return;
  for (const Index band : bands_) centres_[band] = survey_.of(band).sum / static_cast<double>(survey_.of(band).count);
}

bool Screening::observe_on_gpu(const std::vector<Index>& surveyed) {
  // More would be screened sooner by the readers, side by side.
  constexpr std::size_t max_suspect_lines = 12;
  if (cube_.on_gpu == nullptr || is_mending_ || bands_.empty()) return false;
  // With nothing to scan, readers copy the samples from the host's copy sooner, and while the kernels run.
  if (cube_.preloaded != nullptr && !is_on() && has_moments_) return false;
  auto& resident = state_.resident;
  const auto lines = scene_.strip().lines;
  resident.open(scene_.device, cube_, lines);
  if (is_on() || !has_moments_) {
    auto [plain, suspect] = resident.scan(bands_);
    if (suspect.size() > max_suspect_lines) return false;
    if (!is_on()) plain.whole += std::exchange(plain.screened.flat, 0);
    screen_->add_plain(plain);
    std::vector<std::byte> samples(cube_.layout.line_bytes());
    for (const Index line : suspect) {
      scene_.device.download(samples.data(), cube_.on_gpu + line * std::ssize(samples), std::ssize(samples));
      is_on() ? screen_->inspect(samples.data(), 1) : screen_->count(samples.data(), 1);
    }
  }
  const CopyPixels copy = [&](std::span<const Index> pixels, std::byte* copies) {
    resident.copy_pixels(pixels, copies);
  };
  survey_.add_bounds(surveyed, resident.bounds(surveyed));
  state_.sample.add(lines, copy);
  if (is_on()) border_.add(lines, copy, bands_);
  return true;
}

void Screening::observe(const std::function<void()>& pass) {
  auto surveyed = survey_.unflagged_bands(false);
  if (settings_.needs_histograms) surveyed.insert(surveyed.end(), bands_.begin(), bands_.end());
  screen_->start(bands_);
  scene_.require_bands(bands_, is_on());
  const auto inspect = [&](LineRange lines, const std::byte* samples) {
    survey_.add(samples, lines.count, surveyed);
    state_.sample.add(lines, samples);
    if (!is_on() && !has_moments_) screen_->count(samples, lines.count);
    if (!is_on() || is_mending_) return;
    screen_->inspect(samples, lines.count);
    border_.add(lines, samples, bands_);
  };
  if (!observe_on_gpu(surveyed)) scene_.tiles_.inspect_reads(inspect);
  pass();
  survey_.merge_ranges(scene_.team);
  tally_ = screen_->finish(scene_.team);
}

void Screening::accumulate() {
  moments_ = state_.meter.accumulate(scene_, bands_, select(centres_, bands_));
  state_.noise.reset();
  state_.eigensystems.reset();
}

void Screening::measure() {
  observe([&] { accumulate(); });
}

void Screening::read_again() {
  auto source = cube_;
  if (is_mending_ && is_on()) {
    source.preloaded = source.on_gpu = nullptr;
    // Later passes read through the screen too, after this object has gone.
    source.read = [read = cube_.read, screen = screen_](LineRange lines, std::byte* samples) {
      read(lines, samples);
      screen->mend(samples, lines.count);
    };
  }
  scene_.read_from(source);
}

void Screening::measure_again() {
  read_again();
  measure();
}

void Screening::drop(const std::vector<Index>& bands, std::vector<Index>& record) {
  std::erase_if(bands_, [&](Index band) { return std::ranges::binary_search(bands, band); });
  record.insert(record.end(), bands.begin(), bands.end());
  std::ranges::sort(record);
}

bool Screening::is_noisy() {
  const auto varying = on_bands(moments_, varying_bands(moments_));
  if (varying.bands.empty() || varying.pixels < 2) return false;
  scene_.decompose(varying, true, false);
  bool found = has_noise(varying, *state_.noise, cube_);
  scene_.team.broadcast(std::span(&found, 1));
  return found;
}

Matrix Screening::few_pixels() {
  return state_.sample.gather(scene_.team, PixelSample::few_pixels, bands_, bands_, true);
}

void Screening::limit_values() {
  screen_->limits = find_value_limits(
      cube_, moments_, tally_, [&] { return few_pixels(); }, [&] { return is_noisy(); });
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
  accumulate();
}

/// A band may vary only in pixels that are left out.
void Screening::drop_constant_bands() {
  const auto before = moments_.bands;
  moments_ = on_bands(moments_, varying_bands(moments_));
  std::ranges::set_difference(before, moments_.bands, std::back_inserter(dropped_.constant));
  std::ranges::sort(dropped_.constant);
}

void Screening::drop_noise_and_fill_gaps() {
  if (settings_.drops_noise) {
    scene_.decompose(moments_, true, settings_.needs_eigensystems);
    dropped_.noise = noise_bands(moments_, *state_.noise, cube_);
    if (settings_.keeps_anomalies) {
      const auto nm = in_nanometres(cube_.wavelengths);
      std::erase_if(dropped_.noise, [&](Index band) { return nm.empty() || !is_in_vapour_band(nm[band]); });
    }
    scene_.team.broadcast_resized(dropped_.noise);
  }
  if (!dropped_.noise.empty()) {
    state_.noise.reset();
    state_.eigensystems.reset();
  }
  auto kept = first_indices(std::ssize(moments_.bands));
  std::erase_if(kept, [&](Index i) { return std::ranges::binary_search(dropped_.noise, moments_.bands[i]); });
  moments_ = on_bands(moments_, kept);

  const bool can_fill = tally_.screened.gaps_filled > 0 && moments_.pixels > std::ssize(moments_.bands);
  const bool noise_cost_pixels =
      std::ranges::any_of(dropped_.noise, [&](Index band) { return tally_.lacking[band] > 0; });
  if (!can_fill && !noise_cost_pixels) return;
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

void Screening::measure_all() {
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
  if (settings_.needs_full_rank && moments_.pixels <= std::ssize(moments_.bands)) {
    throw InputError(
        fmt::format("{}: too few pixels for a covariance: {} bands need more than the {} usable pixels, of {}; "
                    "so few can only be unmixed with given --endmembers",
                    cube_.name, moments_.bands.size(), moments_.pixels, cube_.layout.pixels()));
  }
  finish();
}

bool Screening::is_sound_in(const Scene::Pass& pass) {
  has_moments_ = false;
  probe();
  if (bands_.empty()) return false;
  observe([&] { pass(bands_); });
  if (survey_.unflagged_bands(true) != bands_ || tally_.whole < 2 || tally_.faulty > 0) return false;
  if (spares_level()) return false;
  if (is_on() && (may_need_limits(cube_, std::ssize(bands_), tally_, [&] { return few_pixels(); }) ||
                  !border_.repeated_spectra(scene_.team).empty())) {
    return false;
  }
  dropped_ = survey_.dropped_bands();
  moments_.bands = bands_;
  moments_.pixels = tally_.whole;
  finish();
  return true;
}

/// A white panel or a glint is level too, but fill covers more.
bool Screening::spares_level() const {
  constexpr Index min_pixels_for_each = 100;
  return settings_.keeps_anomalies && tally_.level > 0 && min_pixels_for_each * tally_.level <= cube_.layout.pixels();
}

Index Screening::spare_anomalies() {
  const Index spared = (settings_.keeps_anomalies ? tally_.clipped : 0) + (spares_level() ? tally_.level : 0);
  if (spared == 0) return 0;
  screen_->spares_clipped = is_mending_ = true;
  screen_->spares_level = scene_.keeps_bright_ = spares_level();
  read_again();
  return spared;
}

void Screening::finish() {
  auto pixels = tally_.screened;
  pixels.spared = spare_anomalies();
  if (!screen_->filler) pixels.gaps_filled = 0;
  pixels.no_data = cube_.layout.pixels() - moments_.pixels - pixels.flat - pixels.saturated - pixels.repeated;
  // Where no pixel is left out, later passes need not look at bands that they do not use.
  if (moments_.pixels == cube_.layout.pixels()) scene_.require_bands({}, false);
  state_.measurement = {std::move(moments_), dropped_, pixels};
}

}  // namespace tessera::hsi
