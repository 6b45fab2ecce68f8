#include "jobs/stereo/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/workers.hpp"
#include "stereo/range.hpp"
#include "stereo/row_errors.hpp"
#include "team/stop_poll.hpp"

namespace tessera {
namespace {

/// The most pairs that are kept for the run, or matched coarsely in one batch.
constexpr Index max_held_pairs = 16;

bool has_video(const Recording& recording) { return std::ranges::any_of(recording.inputs(), &io::Frames::is_video); }

/// So many of `all`, evenly spaced from the first to the last.
std::vector<Index> spread_over(const std::vector<Index>& all, Index count) {
  if (count >= std::ssize(all)) return all;
  std::vector<Index> some;
  for (Index i = 0; i < count; ++i) some.push_back(all[i * (std::ssize(all) - 1) / (count - 1)]);
  return some;
}

/// Few enough that decoding them adds a few per cent to a long run. Where a video has enough key frames, only those
/// are taken, since any other needs all before it.
std::vector<Index> frames_to_sample(const Recording& recording) {
  constexpr Index min_sampled_of_video = 8;
  const Index frames = recording.frames();
  const auto video = std::ranges::find_if(recording.inputs(), &io::Frames::is_video);
  std::vector<Index> all;
  std::vector<Index> keys;
  for (Index frame = 0; frame < frames; ++frame) {
    all.push_back(frame);
    if (video != recording.inputs().end() && video->video.frames[frame].is_key) keys.push_back(frame);
  }
  // Samples of images cost less while they can be kept for the run.
  constexpr Index min_sampled_images = 4;
  if (!has_video(recording)) {
    return spread_over(all, std::max({min_sampled_images, std::min(max_held_pairs, frames / 3), frames / 16}));
  }
  return spread_over(std::ssize(keys) >= min_sampled_of_video ? keys : all,
                     std::max(min_sampled_of_video, frames / 64));
}

/// A pair that cannot be read is reported when its turn comes in the run.
std::optional<stereo::GreyPair> pair_if_readable(PairReader& reader, Index frame) {
  try {
    return reader.read(frame);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string row_error_text(const stereo::RowErrors& errors) {
  return std::isnan(errors.mean()) ? "nothing matches" : fmt::format("rows are {:.2f} pixels apart", errors.mean());
}

/// The first pair nearly always decides, but a recording may start with the lenses covered.
bool is_equidistant(const Recording& recording, const stereo::Rig& pinhole, const stereo::Rig& equidistant) {
  auto reader = PairReader::for_samples(recording, 1);
  stereo::RowErrors as_pinhole;
  stereo::RowErrors as_equidistant;
  const std::set<Index> frames = {0, recording.frames() / 2, recording.frames() - 1};
  bool has_read = false;
  for (const Index frame : frames) {
    const auto pair = pair_if_readable(reader, frame);
    if (!pair) continue;
    has_read = true;
    as_pinhole.add(*pair, pinhole);
    as_equidistant.add(*pair, equidistant);
    if (as_pinhole.is_clearly_less_than(as_equidistant)) return false;
    if (as_equidistant.is_clearly_less_than(as_pinhole)) return true;
  }
  // Its fault is the one to name.
  if (!has_read) reader.read(0);
  throw InputError(fmt::format(
      "its four distortion coefficients could be a pinhole's or a fisheye's, and the images do not tell (as pinhole, "
      "{}; as equidistant, {}); give --distortion pinhole|equidistant",
      row_error_text(as_pinhole), row_error_text(as_equidistant)));
}

}  // namespace

stereo::Rig StereoSurvey::rig_whose_rows_match(const stereo::Rig& pinhole, const stereo::Rig& equidistant) {
  bool is_fisheye = team_.is_first() && fitting_pairs() > 0 && is_equidistant(recording_, pinhole, equidistant);
  team_.broadcast(std::span(&is_fisheye, 1));
  return is_fisheye ? equidistant : pinhole;
}

int StereoSurvey::disparities(const stereo::Work& work, engine::Device& device, LineRange own, Progress& progress) {
  if (fitting_pairs() == 0) return work.settings.search.count;
  sampled_ = frames_to_sample(recording_);
  return match_coarsely(sampled_, When::before_run, work, device, own, progress);
}

int StereoSurvey::disparities_for_suspects(std::vector<Index> at_range_end, std::vector<Index> least_measured,
                                           const stereo::Work& work, engine::Device& device, LineRange own,
                                           Progress& progress) {
  for (auto* suspects : {&at_range_end, &least_measured})
    std::erase_if(*suspects, [&](Index frame) { return std::ranges::binary_search(sampled_, frame); });
  // Noise makes suspects too, and a recording may hold hours of it.
  const auto spread = spread_over(at_range_end, std::max(max_held_pairs, sampled_frames()));
  std::set<Index> some(spread.begin(), spread.end());
  // The measured share varies with the scenery too.
  constexpr Index max_least_measured = 4;
  some.insert(least_measured.begin(),
              least_measured.begin() + std::min<Index>(std::ssize(least_measured), max_least_measured));
  if (some.empty()) return work.settings.search.count;
  return match_coarsely({some.begin(), some.end()}, When::after_run, work, device, own, progress);
}

int StereoSurvey::match_coarsely(std::vector<Index> frames, When when, const stereo::Work& work, engine::Device& device,
                                 LineRange own, Progress& progress) {
  Index needed = work.settings.search.count;
  std::erase_if(frames, [&](Index frame) { return frame < own.first || frame >= own.first + own.count; });
  const Index count = std::ssize(frames);
  // A video's decoder passes through every frame of the run anyway, and takes its samples in order.
  const bool is_video = has_video(recording_);
  const int threads = team_.placement().threads;
  const Index spare_bytes = when == When::before_run ? memory_bytes_ : 0;
  const Index decoders = is_video || spare_bytes == 0 ? 1 : std::min<Index>({fitting_pairs() / 2, threads, count});
  const Index kept = is_video ? 0 : std::min({max_held_pairs, spare_bytes / 16 / pair_bytes(), count});
  // OpenMP's threads spin after each batch, on the cores that the decoders want, so batches are few.
  const Index batch = std::clamp<Index>(spare_bytes / 4 / stereo::RangeFinder::max_bytes_per_pair, 1,
                                        std::clamp<Index>(count, 1, max_held_pairs));
  std::array<Index, 2> most = {divide_up(count, batch), kept};
  team_.max(std::span<Index>(most));
  const Index rounds = most[0];
  kept_bytes_ = most[1] * pair_bytes();
  for (const Index frame : std::span(frames).first(kept)) kept_.try_emplace(frame);

  stereo::RangeFinder finder(device, work, batch);
  auto reader = PairReader::for_samples(recording_, threads);
  std::vector<stereo::GreyPair> shrunk;
  const auto sample = [&](Index frame, Index slot) {
    auto pair = pair_if_readable(reader, frame);
    if (!pair) return;
    shrunk[slot] = finder.shrink(*pair);
    if (const auto place = kept_.find(frame); place != kept_.end()) place->second = std::move(*pair);
  };
  Workers readers(decoders > 1 ? static_cast<int>(decoders) : 0);
  StopPoll stop_poll(team_);
  progress.begin("range", count);
  for (Index first = 0; first < rounds * batch; first += batch) {
    stop_poll.poll();
    shrunk.assign(std::clamp<Index>(count - first, 0, batch), {});
    std::vector<std::shared_future<void>> reads;
    for (Index slot = 0; slot < std::ssize(shrunk); ++slot) {
      reads.push_back(readers.post([&sample, frame = frames[first + slot], slot] { sample(frame, slot); }));
    }
    for (const auto& read : reads) read.get();
    std::erase_if(shrunk, [](const stereo::GreyPair& pair) { return pair.left.empty(); });
    needed = std::max<Index>(needed, finder.disparities_for(shrunk));
    progress.advance(std::ssize(reads));
  }
  team_.max(std::span(&needed, 1));
  return static_cast<int>(needed);
}

bool StereoSurvey::take(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right) {
  const auto found = kept_.find(frame);
  if (found == kept_.end() || found->second.left.empty()) return false;
  const auto pair = std::exchange(found->second, {});
  std::copy_n(pair.left.data(), left.size(), left.data());
  std::copy_n(pair.right.data(), right.size(), right.data());
  return true;
}

}  // namespace tessera
