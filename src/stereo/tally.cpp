#include "stereo/tally.hpp"

#include <algorithm>
#include <numeric>

#include "team/team.hpp"

namespace tessera::stereo {
namespace {

/// Adds to the scores of a frame's strips. `disparity` starts at its `first_pixel`.
void score(std::span<const float> disparity, Index first_pixel, const Truth& truth, Index frame, Index strip_pixels,
           Score* scores) {
  const auto stored = truth.disparities(frame);
  const auto values = first_channel(stored);
  const double scale = truth.scale.value_or(stored.layout.type == SampleType::uint16 ? 256 : 1);
  std::vector<std::uint8_t> mask(values.size(), UINT8_MAX);
  if (truth.mask) {
    const auto image = truth.mask(frame);
    to_grey(image, full_scale(image), mask);
  }
  // Whole numbers have no infinity, and use 0 for what is unknown.
  const bool is_zero_unknown = !is_floating(stored.layout.type);
  const double share = truth.tolerance.percent / 100;
  for (Index pixel = first_pixel; pixel < first_pixel + std::ssize(disparity); ++pixel) {
    const auto known = static_cast<float>(values[pixel] / scale);
    if (mask[pixel] != UINT8_MAX || !std::isfinite(known) || (is_zero_unknown && values[pixel] == 0)) continue;
    const double error = std::abs(double{disparity[pixel - first_pixel]} - known);
    const bool is_bad = error > truth.tolerance.pixels && error > share * std::abs(known);
    scores[pixel / strip_pixels] +=
        std::isnan(error) ? Score{.known = 1, .bad = 1} : Score{1, is_bad ? 1.0 : 0.0, 1, error, error * error};
  }
}

}  // namespace

Score& Score::operator+=(const Score& other) {
  known += other.known;
  bad += other.bad;
  estimated += other.estimated;
  errors += other.errors;
  squared_errors += other.squared_errors;
  return *this;
}

Tally::Tally(Index frames, const Work& work, bool has_truth)
    : size_(work.image_size()),
      strips_(size_, work.settings),
      scores_(has_truth ? frames * strips_.count() : 0),
      at_end_(frames),
      measured_(frames) {}

void Tally::add(LineRange frames, LineRange rows, const Maps& maps, const Truth& truth) {
  const Index pixels = rows.count * size_.columns;
  for (Index own = 0; own < frames.count; ++own) {
    const Index frame = frames.first + own;
    if (skipped.is_skipped(frame)) continue;
    at_start_ += maps.range_ends[2 * own];
    at_end_[frame] = maps.range_ends[2 * own + 1];
    const auto valid = maps.valid.subspan(own * pixels, pixels);
    measured_[frame] = std::accumulate(valid.begin(), valid.end(), 0);
    if (!truth.disparities) continue;
    score(maps.disparity.subspan(own * pixels, pixels), rows.first * size_.columns, truth, frame,
          strips_.rows() * size_.columns, &scores_[frame * strips_.count()]);
  }
}

void Tally::pool(Team& team) {
  for (const auto counts : {std::span(&at_start_, 1), std::span(at_end_), std::span(measured_)}) team.sum(counts);
  team.sum(std::span(reinterpret_cast<double*>(scores_.data()), scores_.size() * sizeof(Score) / sizeof(double)));
}

std::vector<Score> Tally::scores() const {
  std::vector<Score> sums(scores_.size() / strips_.count());
  for (std::size_t strip = 0; strip < scores_.size(); ++strip) sums[strip / strips_.count()] += scores_[strip];
  return sums;
}

std::array<double, 3> Tally::percents() const {
  const auto pixels = static_cast<double>((std::ssize(measured_) - skipped.count()) * pixels_);
  const auto percent = [&](const auto& counts) {
    return 100 * static_cast<double>(std::reduce(counts.begin(), counts.end())) / pixels;
  };
  return {percent(std::array{at_start_}), percent(at_end_), percent(measured_)};
}

std::vector<Index> Tally::frames_at_range_end() const {
  // Where the range is long enough, about one winner in a thousand is at its end.
  constexpr Index pixels_per_suspect_winner = 200;
  std::vector<Index> frames;
  for (Index frame = 0; frame < std::ssize(at_end_); ++frame) {
    if (at_end_[frame] > pixels_ / pixels_per_suspect_winner) frames.push_back(frame);
  }
  return frames;
}

std::vector<Index> Tally::sparsest_frames() const {
  auto sorted = measured_;
  std::erase(sorted, 0);
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  constexpr Index percent_under_median = 3;
  const Index enough = sorted[sorted.size() / 2] - pixels_ * percent_under_median / 100;
  std::vector<Index> frames;
  bool is_in_run = false;
  for (Index frame = 0; frame < std::ssize(measured_); ++frame) {
    if (measured_[frame] == 0) continue;
    const bool is_low = measured_[frame] < enough;
    if (is_low && !is_in_run) frames.push_back(frame);
    if (is_low && measured_[frame] < measured_[frames.back()]) frames.back() = frame;
    is_in_run = is_low;
  }
  std::ranges::stable_sort(frames, {}, [&](Index frame) { return measured_[frame]; });
  return frames;
}

}  // namespace tessera::stereo
