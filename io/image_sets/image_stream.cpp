#include "io/image_sets/image_stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "io/images/image_file.hpp"
#include "io/result/result_file.hpp"
#include "io/result/skipped.hpp"
#include "team/team.hpp"

namespace tessera::io {
namespace {

/// Ranks wait for one another at a checkpoint, so they meet only every so many images.
constexpr Index images_per_checkpoint = 16;

/// Lends memory in the order of the turns, so that the image that is used next never waits for a later one.
class MemoryGate {
 public:
  explicit MemoryGate(Index bytes) : bytes_(bytes) {}

  /// False once the gate is closed.
  bool enter(Index turn, Index bytes) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || (turn == next_turn_ && (lent_ == 0 || lent_ + bytes <= bytes_)); });
    ++next_turn_;
    lent_ += bytes;
    changed_.notify_all();
    return !closed_;
  }

  void leave(Index bytes) {
    const std::scoped_lock lock(mutex_);
    lent_ -= bytes;
    changed_.notify_all();
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Index bytes_;
  Index lent_ = 0;
  Index next_turn_ = 0;
  bool closed_ = false;
};

/// The images of one rank on their way from the files to their uses.
class Prefetcher {
 public:
  Prefetcher(const ImageSet& set, std::span<const Index> own, const ImageStream& stream, const PrepareImage& prepare)
      : set_(set),
        own_(own),
        stream_(stream),
        prepare_(prepare),
        gate_(stream.memory_bytes),
        workers_(stream.threads) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() { gate_.close(); }

  void use_next(StreamReport& report) {
    const Index most_ahead = 2 * stream_.threads + 1;
    while (posted_ < std::ssize(own_) && std::ssize(slots_) < most_ahead) post();
    auto& slot = slots_.front();
    try {
      slot.ready.get();
      with_prefix(set_.name(slot.image), slot.use);
      report.input_bytes += slot.decoded_bytes;
    } catch (const InputError& error) {
      report.skipped.push_back({slot.image, error.what()});
    }
    const Index lent = slot.lent_bytes;
    slots_.pop_front();
    gate_.leave(lent);
  }

 private:
  struct Slot {
    Index image = 0;
    Index lent_bytes = 0;
    Index decoded_bytes = 0;
    std::function<void()> use;
    std::shared_future<void> ready;
  };

  void post() {
    auto& slot = slots_.emplace_back();
    slot.image = own_[posted_];
    const auto& part = set_.part_of(slot.image);
    // A video's reader keeps the frames that it passes, so each run of consecutive frames gets its own.
    if (&part != part_ || (part.frames.is_video() && own_[posted_ - 1] != slot.image - 1)) {
      reader_ = std::make_shared<FrameReader>(part.frames, slot.image - part.first, Colours::as_stored);
      part_ = &part;
    }
    slot.ready = workers_.post([this, &slot, &part, reader = reader_, turn = posted_++] {
      decode(slot, part.frames, slot.image - part.first, *reader, turn);
    });
  }

  void decode(Slot& slot, const Frames& frames, Index frame, FrameReader& reader, Index turn) {
    const auto name = frames.name(frame);
    try {
      const auto layout = frames.is_video() ? frames.layout : read_image_layout(frames.images[frame]);
      slot.lent_bytes = with_prefix(name, [&] { return stream_.bytes_held(layout); });
    } catch (...) {
      gate_.enter(turn, 0);
      throw;
    }
    if (!gate_.enter(turn, slot.lent_bytes)) return;
    const Timers::Busy busy(stream_.timers, Activity::read);
    auto image = reader.read(frame);
    slot.decoded_bytes = image.layout.bytes();
    slot.use = with_prefix(name, [&] { return prepare_(slot.image, std::move(image)); });
  }

  const ImageSet& set_;
  std::span<const Index> own_;
  const ImageStream& stream_;
  const PrepareImage& prepare_;
  MemoryGate gate_;
  Index posted_ = 0;
  const ImageSet::Part* part_ = nullptr;
  std::shared_ptr<FrameReader> reader_;
  std::deque<Slot> slots_;
  Workers workers_;  ///< last, so that its jobs end before what they use
};

void share_report(Team& team, StreamReport& report) {
  team.sum(std::span(&report.input_bytes, 1));
  std::string own;
  for (const auto& [image, reason] : std::exchange(report.skipped, {}))
    own += fmt::format("{} {}", image, reason) + '\0';
  for (const auto& text : team.gather(own)) {
    for (const auto entry : split(text, '\0')) {
      if (entry.empty()) continue;
      const auto blank = entry.find(' ');
      report.skipped.push_back({parse_integer(entry.substr(0, blank)).value(), std::string(entry.substr(blank + 1))});
    }
  }
  std::ranges::sort(report.skipped, {}, &SkippedImage::image);
}

}  // namespace

StreamReport stream_images(const ImageSet& set, std::span<const Index> own, const ImageStream& stream,
                           const PrepareImage& prepare) {
  require(stream.threads > 0, "images are decoded on at least one thread");
  Index rounds = std::ssize(own);
  stream.team.max(std::span(&rounds, 1));
  stream.progress.begin(stream.label, rounds);
  StreamReport report;
  Prefetcher prefetcher(set, own, stream, prepare);
  for (Index round = 0; round < rounds; ++round) {
    if (stream.team.size() == 1 || round % images_per_checkpoint == 0) stream.team.checkpoint();
    if (round < std::ssize(own)) prefetcher.use_next(report);
    stream.progress.advance();
  }
  share_report(stream.team, report);
  return report;
}

Json record_images(ResultFile& file, const ImageSet& set, const StreamReport& report, Listing listing) {
  constexpr std::size_t most_named = 20;
  const auto row_of = [&](Index image) { return listing == Listing::by_file ? set.file_number(image) : image; };
  std::vector<std::string> names;
  for (Index image = 0; image < set.size(); ++image) {
    if (row_of(image) == std::ssize(names))
      names.push_back(listing == Listing::by_file ? set.file(image).string() : set.name(image));
  }
  file.add_names("images", names, "path of the image");
  auto warnings = set.warnings();
  std::vector<Index> images;
  std::vector<std::string> reasons;
  for (const auto& [image, reason] : report.skipped) {
    if (images.size() < most_named) warnings.push_back("skipped " + reason);
    images.push_back(row_of(image));
    reasons.push_back(reason);
  }
  if (images.size() > most_named) {
    warnings.push_back(fmt::format("skipped {} more; /skipped lists them all", images.size() - most_named));
  }
  add_skipped(file, "images", "image", images, reasons);
  return {{"images", set.size()},
          {"failed_items", images.size()},
          {"input_bytes", report.input_bytes},
          {"warnings", warnings}};
}

}  // namespace tessera::io
