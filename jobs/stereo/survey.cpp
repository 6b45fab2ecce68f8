#include "jobs/stereo/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/workers.hpp"
#include "stereo/row_errors.hpp"
#include "team/stop_poll.hpp"

namespace tessera {
namespace {

/// A short sequence of images is sampled this often, at little cost, since the samples are kept for the run.
constexpr Index min_sampled_images = 16;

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
  if (!has_video(recording)) return spread_over(all, std::max(min_sampled_images, frames / 32));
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

stereo::Rig Survey::rig_whose_rows_match(const stereo::Rig& pinhole, const stereo::Rig& equidistant) {
  bool is_fisheye = team_.is_first() && fitting_pairs() > 0 && is_equidistant(recording_, pinhole, equidistant);
  team_.broadcast(std::span(&is_fisheye, 1));
  return is_fisheye ? equidistant : pinhole;
}

int Survey::disparities(const stereo::Work& work, stereo::RangeFinder& finder, LineRange own, Progress& progress) {
  Index needed = work.settings.search.count;
  if (fitting_pairs() == 0) return static_cast<int>(needed);
  auto frames = frames_to_sample(recording_);
  sampled_frames_ = std::ssize(frames);
  std::erase_if(frames, [&](Index frame) { return frame < own.first || frame >= own.first + own.count; });
  // A video's decoder passes through every frame of the run anyway, and takes its samples in order.
  const bool is_video = has_video(recording_);
  const Index most_kept = is_video ? 0 : std::min(min_sampled_images, memory_bytes_ / 16 / pair_bytes());
  const int threads = team_.placement().threads;
  const Index at_once = is_video ? 1 : std::clamp<Index>(fitting_pairs() / 2, 1, threads);
  std::array<Index, 2> most = {divide_up(std::ssize(frames), at_once), std::min(most_kept, std::ssize(frames))};
  team_.max(std::span<Index>(most));
  const Index rounds = most[0];
  kept_bytes_ = most[1] * pair_bytes();

  finder.prepare(work);
  auto reader = PairReader::for_samples(recording_, threads);
  std::vector<std::optional<stereo::GreyPair>> whole(at_once);
  std::vector<stereo::GreyPair> shrunk(at_once);
  Workers readers(at_once > 1 && frames.size() > 1 ? static_cast<int>(at_once) : 0);
  StopPoll stop_poll(team_);
  progress.begin("range", std::ssize(frames));
  for (Index round = 0; round < rounds; ++round) {
    stop_poll.poll();
    const Index first = round * at_once;
    std::vector<std::shared_future<void>> reads;
    for (Index slot = 0; slot < std::min(at_once, std::ssize(frames) - first); ++slot) {
      reads.push_back(readers.post([&, slot, frame = frames[first + slot]] {
        whole[slot] = pair_if_readable(reader, frame);
        if (whole[slot]) shrunk[slot] = finder.shrink(*whole[slot]);
      }));
    }
    // The matcher's threads would spin on the cores that the readers want.
    for (const auto& read : reads) read.get();
    for (Index slot = 0; slot < std::ssize(reads); ++slot) {
      auto pair = std::exchange(whole[slot], std::nullopt);
      if (pair) needed = std::max<Index>(needed, finder.disparities_for(shrunk[slot]));
      if (pair && std::ssize(kept_) < most_kept) kept_.emplace(frames[first + slot], std::move(*pair));
      progress.advance();
    }
  }
  team_.max(std::span(&needed, 1));
  return static_cast<int>(needed);
}

bool Survey::take(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right) {
  const auto found = kept_.find(frame);
  if (found == kept_.end() || found->second.left.empty()) return false;
  const auto pair = std::exchange(found->second, {});
  std::ranges::copy(pair.left, left.begin());
  std::ranges::copy(pair.right, right.begin());
  return true;
}

}  // namespace tessera
