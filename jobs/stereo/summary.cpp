#include "jobs/stereo/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "jobs/summary_fields.hpp"
#include "team/team.hpp"

namespace tessera {

StereoTally::StereoTally(const stereo::Work& work, const StereoTruth& truth, const engine::SkippedItems& skipped,
                         Index frames)
    : work_(work),
      truth_(truth),
      skipped_(skipped),
      frames_(frames),
      measured_(frames),
      scores_(truth.is_given() ? frames : 0) {}

void StereoTally::add_maps(LineRange frames, const stereo::Maps& maps) {
  const Index pixels = work_.size().pixels();
  for (Index own = 0; own < frames.count; ++own) {
    if (skipped_.is_skipped(frames.first + own)) continue;
    counts_[0] += maps.range_ends[2 * own];
    counts_[1] += maps.range_ends[2 * own + 1];
    // Where the range is long enough, about one winner in a thousand is at its end.
    constexpr Index pixels_per_suspect_winner = 200;
    if (maps.range_ends[2 * own + 1] > pixels / pixels_per_suspect_winner) {
      own_frames_at_range_end_.push_back(frames.first + own);
    }
    measured_[frames.first + own] = std::accumulate(maps.valid + own * pixels, maps.valid + (own + 1) * pixels, 0);
    counts_[2] += measured_[frames.first + own];
    if (truth_.is_given())
      scores_[frames.first + own] = truth_.score(frames.first + own, maps.disparity + own * pixels);
  }
}

std::vector<Index> StereoTally::frames_at_range_end(Team& team) const {
  std::vector<Index> marks(frames_);
  for (const Index frame : own_frames_at_range_end_) marks[frame] = 1;
  team.sum(std::span(marks));
  std::vector<Index> frames;
  for (Index frame = 0; frame < frames_; ++frame) {
    if (marks[frame] > 0) frames.push_back(frame);
  }
  return frames;
}

std::vector<Index> StereoTally::frames_least_measured(Team& team) const {
  auto measured = measured_;
  team.sum(std::span(measured));
  auto sorted = measured;
  std::erase(sorted, 0);
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  constexpr Index percent_under_median = 3;
  const Index enough = sorted[sorted.size() / 2] - work_.size().pixels() * percent_under_median / 100;
  std::vector<Index> frames;
  bool is_in_run = false;
  for (Index frame = 0; frame < frames_; ++frame) {
    if (measured[frame] == 0) continue;
    const bool is_low = measured[frame] < enough;
    if (is_low && !is_in_run) frames.push_back(frame);
    if (is_low && measured[frame] < measured[frames.back()]) frames.back() = frame;
    is_in_run = is_low;
  }
  std::ranges::stable_sort(frames, {}, [&](Index frame) { return measured[frame]; });
  return frames;
}

Json StereoTally::report_counts(std::vector<std::string>& warnings) const {
  const auto pixels = static_cast<double>((frames_ - skipped_.count()) * work_.size().pixels());
  const auto percent = [&](int count) { return 100 * static_cast<double>(counts_.at(count)) / pixels; };
  const auto& search = work_.settings.search;
  // Far scenery belongs at the first disparity, so it takes more winners there to suggest a fault.
  constexpr double typical_percent_at_first = 25;
  constexpr double typical_percent_at_last = 4;
  if (percent(0) > typical_percent_at_first) {
    warnings.push_back(
        fmt::format("{:.0f}% of the winners are at the start of the range, {}; is --min-disparity too high?",
                    percent(0), search.least));
  }
  if (percent(1) > typical_percent_at_last) {
    warnings.push_back(
        fmt::format("{:.0f}% of the winners are at the end of the range, {}; near objects may need more --disparities",
                    percent(1), search.least + search.count - 1));
  }
  constexpr double min_typical_percent_valid = 30;
  if (percent(2) < min_typical_percent_valid) {
    warnings.push_back(
        fmt::format("only {:.0f}% of the pixels are measured; are the sides swapped, or not rectified?", percent(2)));
  }
  return {{"range_start_percent", percent(0)}, {"range_end_percent", percent(1)}, {"valid_percent", percent(2)}};
}

Json StereoTally::report_scores(engine::Result& file, std::vector<std::string>& warnings) const {
  stereo::Score total;
  std::vector<double> bad_percents;
  for (const auto& score : scores_) {
    total += score;
    bad_percents.push_back(score.known > 0 ? 100 * score.bad / score.known : NAN);
  }
  if (total.known == 0) {
    warnings.emplace_back("no pixel is scored: the truth is unknown (0 or infinite) wherever the mask is white (255)");
    return {{"scored_pixels", 0}};
  }
  file.add({"bad_percent", {{"frame", frames_}}, "share of the scored pixels that are bad", "percent"}, bad_percents);
  return {{"scored_pixels", static_cast<Index>(total.known)},
          {"bad_percent", 100 * total.bad / total.known},
          {"mean_error", total.errors / total.estimated},
          {"rms_error", std::sqrt(total.squared_errors / total.estimated)}};
}

Json StereoTally::conclude(Team& team, engine::Result& file, std::vector<std::string>& warnings) {
  team.sum(std::span<Index>(counts_));
  auto fields = report_counts(warnings);
  if (!truth_.is_given()) return fields;
  team.sum(
      std::span(reinterpret_cast<double*>(scores_.data()), scores_.size() * sizeof(stereo::Score) / sizeof(double)));
  fields.update(report_scores(file, warnings));
  return fields;
}

std::string describe_stereo(const Json& summary) {
  const auto count = [&](const char* key) { return summary.at(key).get<Index>(); };
  const auto real = [&](const char* key) { return figure_of(summary, key); };
  auto text = fmt::format(
      "Matched {} of {} pair(s) of {}x{} by {}, at disparities {} to {}; {:.1f}% of the pixels are measured\n",
      count("frames") - count("failed_items"), count("frames"), count("width"), count("height"),
      summary.at("method").get<std::string>(), count("min_disparity"),
      count("min_disparity") + count("disparities") - 1, real("valid_percent"));
  if (const auto sampled = summary.value("range_frames", Index{0}); sampled > 0) {
    text += fmt::format("The range is from a coarse pass over {} pair(s); --disparities sets another\n", sampled);
  }
  if (summary.contains("baseline_m")) {
    const bool is_fisheye = summary.value("distortion", "") == "equidistant";
    text += fmt::format("Depth from a focal length of {:.1f} pixels and a baseline of {:.4g} m{}{}\n", real("focal_px"),
                        real("baseline_m"), summary.at("rectified").get<bool>() ? ", after rectifying" : "",
                        is_fisheye ? " fisheye images" : "");
  }
  if (summary.contains("min_depth_m")) {
    text += fmt::format("The nearest depth that can be measured is {:.3g} m\n", real("min_depth_m"));
  }
  if (summary.contains("bad_percent")) {
    text += fmt::format("Against the truth: {:.2f}% of {} pixels are bad; mean error {:.3f}, RMS error {:.3f}\n",
                        real("bad_percent"), count("scored_pixels"), real("mean_error"), real("rms_error"));
  }
  return text +
         fmt::format("{:.1f} frames a second, {:.0f} Mde/s\n", real("frames_per_second"), real("mde_per_second"));
}

}  // namespace tessera
