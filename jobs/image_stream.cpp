#include "jobs/image_stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "io/images/image_file.hpp"
#include "jobs/memory_gate.hpp"
#include "jobs/summary_fields.hpp"
#include "team/stop_poll.hpp"

namespace tessera {
namespace {

/// The images of one rank on their way from the files to their uses.
class Prefetcher {
 public:
  Prefetcher(const io::ImageSet& set, std::span<const Index> own, const ImageStream& stream,
             const PrepareImage& prepare)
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
    const Index max_ahead = 2 * stream_.threads + 1;
    while (posted_ < std::ssize(own_) && std::ssize(slots_) < max_ahead) post();
    auto& slot = slots_.front();
    report.skipped.attempt(slot.image, [&] {
      slot.ready.get();
      with_prefix(set_.name(slot.image), slot.use);
      report.input_bytes += slot.decoded_bytes;
    });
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
      reader_ = std::make_shared<io::FrameReader>(part.frames, slot.image - part.first, io::Colours::as_stored);
      part_ = &part;
    }
    slot.ready = workers_.post([this, &slot, &part, reader = reader_, turn = posted_++] {
      decode(slot, part.frames, slot.image - part.first, *reader, turn);
    });
  }

  void decode(Slot& slot, const io::Frames& frames, Index frame, io::FrameReader& reader, Index turn) {
    const auto name = frames.name(frame);
    try {
      const auto layout = frames.is_video() ? frames.layout : io::read_image_layout(frames.images[frame]);
      const Index bytes = stream_.bytes_held(layout);
      if (bytes > stream_.memory_bytes) {
        throw InputError(fmt::format("{}: {} pixels need {} to be decoded, but --memory leaves {}", name,
                                     io::to_text(layout.size), format_bytes(static_cast<double>(bytes)),
                                     format_bytes(static_cast<double>(stream_.memory_bytes))));
      }
      slot.lent_bytes = bytes;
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

  const io::ImageSet& set_;
  std::span<const Index> own_;
  const ImageStream& stream_;
  const PrepareImage& prepare_;
  MemoryGate gate_;
  Index posted_ = 0;
  const io::ImageSet::Part* part_ = nullptr;
  std::shared_ptr<io::FrameReader> reader_;
  std::deque<Slot> slots_;
  Workers workers_;  ///< last, so that its jobs end before what they use
};

}  // namespace

StreamReport stream_images(const io::ImageSet& set, std::span<const Index> own, const ImageStream& stream,
                           const PrepareImage& prepare) {
  require(stream.threads > 0, "images are decoded on at least one thread");
  Index rounds = std::ssize(own);
  stream.team.max(std::span(&rounds, 1));
  stream.progress.begin(stream.label, rounds);
  StreamReport report;
  Prefetcher prefetcher(set, own, stream, prepare);
  StopPoll stop_poll(stream.team);
  for (Index round = 0; round < rounds; ++round) {
    stop_poll.poll();
    if (round < std::ssize(own)) prefetcher.use_next(report);
    stream.progress.advance();
  }
  stream.team.sum(std::span(&report.input_bytes, 1));
  report.skipped.pool(stream.team);
  report.skipped.refuse_if_all(set.size(), {"images", "image"});
  return report;
}

Json record_images(engine::Result& file, const io::ImageSet& set, const StreamReport& report, Listing listing) {
  const auto row_of = [&](Index image) { return listing == Listing::by_file ? set.file_number(image) : image; };
  std::vector<std::string> names;
  for (Index image = 0; image < set.size(); ++image) {
    if (row_of(image) == std::ssize(names))
      names.push_back(listing == Listing::by_file ? set.file(image).string() : set.name(image));
  }
  file.add_names("images", names, "path of the image");
  Json summary{{"images", set.size()}, {"input_bytes", report.input_bytes}};
  summary.update(report.skipped.report(file, {"images", "image"}, row_of));
  add_warnings(summary, set.warnings());
  return summary;
}

}  // namespace tessera
