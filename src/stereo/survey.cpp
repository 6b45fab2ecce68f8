#include "stereo/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/matrix.hpp"
#include "stereo/range.hpp"
#include "stereo/row_errors.hpp"

namespace tessera::stereo {
namespace {

using engine::Pool;

/// The most pairs that are kept for the run, or matched coarsely in one batch.
constexpr Index max_held_pairs = 16;

/// So many of `all`, evenly spaced from the first to the last.
std::vector<Index> spread_over(const std::vector<Index>& all, Index count) {
  if (count >= std::ssize(all)) return all;
  std::vector<Index> some(count);
  for (Index i = 0; i < count; ++i) some[i] = all[i * (std::ssize(all) - 1) / (count - 1)];
  return some;
}

/// Few enough that decoding them adds a few per cent to a long run. Samples of images cost less while they can be kept
/// for the run. Where a video has enough key frames, only those are taken, since any other needs all before it.
std::vector<Index> frames_to_sample(const Sequence& sequence) {
  constexpr Index min_of_images = 4;
  constexpr Index min_of_video = 8;
  const Index frames = sequence.frames;
  const auto all = first_indices(frames);
  if (!sequence.is_key_frame)
    return spread_over(all, std::max({min_of_images, std::min(max_held_pairs, frames / 3), frames / 16}));
  std::vector<Index> keys;
  std::ranges::copy_if(all, std::back_inserter(keys), sequence.is_key_frame);
  return spread_over(std::ssize(keys) >= min_of_video ? keys : all, std::max(min_of_video, frames / 64));
}

GreyPair read_pair(const ReadPair& read, Index frame, ImageSize size) {
  GreyPair pair{size, std::vector<std::uint8_t>(size.pixels()), std::vector<std::uint8_t>(size.pixels())};
  read(frame, 0, pair.left, pair.right);
  return pair;
}

std::string row_error_text(const RowErrors& errors) {
  return std::isnan(errors.mean()) ? "nothing matches" : fmt::format("rows are {:.2f} pixels apart", errors.mean());
}

/// The first pair nearly always decides, but a recording may start with the lenses covered.
bool is_equidistant(const Sequence& sequence, const Rig& pinhole, const Rig& equidistant) {
  const auto read = sequence.read_from(sequence.frames);
  RowErrors as_pinhole;
  RowErrors as_equidistant;
  engine::SkippedItems unreadable;
  const std::set<Index> frames = {0, sequence.frames / 2, sequence.frames - 1};
  for (const Index frame : frames) {
    GreyPair pair;
    if (!unreadable.attempt(frame, [&] { pair = read_pair(read, frame, sequence.size); })) continue;
    as_pinhole.add(pair, pinhole);
    as_equidistant.add(pair, equidistant);
    if (as_pinhole.is_clearly_less_than(as_equidistant)) return false;
    if (as_equidistant.is_clearly_less_than(as_pinhole)) return true;
  }
  if (unreadable.count() == std::ssize(frames)) throw InputError(unreadable.reasons().at(0));
  throw InputError(fmt::format(
      "its four distortion coefficients could be a pinhole's or a fisheye's, and the images do not tell (as pinhole, "
      "{}; as equidistant, {}); give --distortion pinhole|equidistant",
      row_error_text(as_pinhole), row_error_text(as_equidistant)));
}

}  // namespace

Rig Survey::rig_whose_rows_match(const Rig& pinhole, const Rig& equidistant) {
  bool is_fisheye = context_.team().is_first() && is_equidistant(sequence_, pinhole, equidistant);
  context_.team().broadcast(std::span(&is_fisheye, 1));
  return is_fisheye ? equidistant : pinhole;
}

int Survey::disparities(const Work& work) {
  sampled_ = frames_to_sample(sequence_);
  const auto own = sequence_.own(context_.team());
  const Index pair_bytes = 2 * sequence_.size.pixels();
  // A video's decoder passes through every frame of the run anyway.
  const Index room =
      sequence_.is_key_frame ? 0 : std::min(max_held_pairs, context_.budget().left(Pool::host) / 16 / pair_bytes);
  for (const Index frame : sampled_) {
    if (frame >= own.first && frame < own.first + own.count && std::ssize(kept_) < room) kept_.try_emplace(frame);
  }
  const Index finder_bytes = sequence_.frames == 1 ? RangeFinder::max_bytes_per_pair : 0;
  kept_memory_ = context_.budget().take_up_to(Pool::host, std::ssize(kept_) * pair_bytes + finder_bytes);
  return match_coarsely(sampled_, work);
}

int Survey::disparities_for_suspects(const Tally& tally, const Work& work) {
  auto at_range_end = tally.frames_at_range_end();
  auto sparsest = tally.sparsest_frames();
  for (auto* suspects : {&at_range_end, &sparsest})
    std::erase_if(*suspects, [&](Index frame) { return std::ranges::binary_search(sampled_, frame); });
  // Noise makes suspects too, and a recording may hold hours of it.
  const auto spread = spread_over(at_range_end, std::max(max_held_pairs, sampled_frames()));
  std::set<Index> some(spread.begin(), spread.end());
  // The measured share varies with the scenery too.
  constexpr Index max_sparse_frames = 4;
  some.insert(sparsest.begin(), sparsest.begin() + std::min<Index>(std::ssize(sparsest), max_sparse_frames));
  return some.empty() ? work.settings.search.count : match_coarsely({some.begin(), some.end()}, work);
}

int Survey::match_coarsely(std::vector<Index> frames, const Work& work) {
  auto& budget = context_.budget();
  const auto own = sequence_.own(context_.team());
  std::erase_if(frames, [&](Index frame) { return frame < own.first || frame >= own.first + own.count; });
  // OpenMP's threads spin after each batch, on the cores that the decoders want, so batches are few.
  const auto workspace = budget.take_up_to(
      Pool::device, std::min<Index>(std::ssize(frames), max_held_pairs) * RangeFinder::max_bytes_per_pair);
  const Index batch_pairs = std::max<Index>(1, workspace.bytes() / RangeFinder::max_bytes_per_pair);
  // A video's samples are quickest in order.
  const Index decoders =
      sequence_.is_key_frame ? 1 : budget.left(Pool::host) / (sequence_.decoding_bytes + 2 * sequence_.size.pixels());

  auto& finder = context_.kept<std::unique_ptr<RangeFinder>>();
  if (!finder) finder = std::make_unique<RangeFinder>(context_.device());
  finder->prepare(work, batch_pairs);
  const auto read = sequence_.read_from(sequence_.frames);
  // A pair that cannot be read is reported when its turn comes in the run.
  engine::SkippedItems unreadable;
  const engine::Source<GreyPair> samples{
      .reading = {.label = "range",
                  .own = frames,
                  .skipped = &unreadable,
                  .name = [](Index frame) { return fmt::format("frame {}", frame); },
                  .readers = static_cast<int>(std::clamp<Index>(decoders, 1, context_.threads()))},
      .read = [&](Index frame) {
        auto pair = read_pair(read, frame, sequence_.size);
        auto small = finder->shrink(pair);
        if (const auto place = kept_.find(frame); place != kept_.end()) place->second = std::move(pair);
        return small;
      }};
  Index needed = work.settings.search.count;
  engine::stream(context_, samples, {.count = batch_pairs}, [&](engine::Batch<GreyPair>& batch) {
    needed = std::max<Index>(needed, finder->disparities_for(batch));
  });
  // A live camera's pairs come one to a task, and the next finds the buffers and the rectification maps ready.
  if (sequence_.frames > 1) finder.reset();
  context_.team().max(std::span(&needed, 1));
  return static_cast<int>(needed);
}

bool Survey::take(Index frame, Index first_row, std::span<std::uint8_t> left, std::span<std::uint8_t> right) {
  const auto found = kept_.find(frame);
  if (found == kept_.end() || found->second.left.empty()) return false;
  const auto pair = std::exchange(found->second, {});
  std::copy_n(pair.left.data() + first_row * pair.size.columns, left.size(), left.data());
  std::copy_n(pair.right.data() + first_row * pair.size.columns, right.size(), right.data());
  return true;
}

void Survey::release() {
  kept_.clear();
  context_.kept<std::unique_ptr<RangeFinder>>().reset();
  kept_memory_ = {};
}

}  // namespace tessera::stereo
