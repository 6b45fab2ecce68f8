#include "jobs/image_source.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "io/images/image_file.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {
namespace {

/// The readers of a rank's videos in one pass. Each keeps the frames that it passes, so a run of consecutive frames
/// gets its own, which is open from its first frame to its last.
class VideoRuns {
 public:
  VideoRuns(const io::ImageSet& set, const std::vector<Index>& own) : set_(set) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      const auto& part = set.part_of(own[i]);
      if (!part.frames.is_video()) continue;
      if (i == 0 || own[i] == part.first || own[i - 1] != own[i] - 1) runs_[own[i]] = {};
      ++runs_.rbegin()->second.frames_left;
    }
  }

  std::shared_ptr<io::FrameReader> reader_for(Index image) {
    const std::scoped_lock lock(mutex_);
    auto& [first, run] = *std::prev(runs_.upper_bound(image));
    const auto& part = set_.part_of(image);
    if (!run.reader)
      run.reader = std::make_shared<io::FrameReader>(part.frames, first - part.first, io::Colours::as_stored);
    return --run.frames_left == 0 ? std::move(run.reader) : run.reader;
  }

 private:
  struct FrameRun {
    Index frames_left = 0;
    std::shared_ptr<io::FrameReader> reader;
  };

  const io::ImageSet& set_;
  std::mutex mutex_;
  std::map<Index, FrameRun> runs_;  ///< by their first image
};

}  // namespace

std::vector<Index> deal_images(Team& team, const io::ImageSet& set, Videos videos) {
  std::vector<engine::Group> groups;
  for (Index image = 0; team.is_first() && image < set.size(); image += groups.back().items) {
    const auto& part = set.part_of(image);
    const Index frames = part.frames.is_video() ? part.frames.count() : 1;
    const Index run = videos == Videos::whole ? frames : divide_up(frames, team.size());
    const Index items = std::min(run, part.first + part.frames.count() - image);
    groups.push_back({items, items});
  }
  return engine::deal(team, groups);
}

engine::Lease draw_list(engine::Budget& budget, const io::ImageSet& set) {
  return budget.take(engine::Pool::host, set.memory_bytes(), "the names of " + std::to_string(set.size()) + " images");
}

engine::Reading ImageSource::reading(std::string label) {
  max_earlier_bytes_ = std::max(max_earlier_bytes_, decoded_bytes_.exchange(0));
  const auto bytes = [this](Index image) {
    const auto& frames = set.part_of(image).frames;
    return bytes_to_read(frames.is_video() ? frames.layout : io::read_image_layout(set.file(image)));
  };
  return {.label = std::move(label),
          .own = own,
          .skipped = &skipped,
          .name = [this](Index image) { return set.name(image); },
          .bytes = bytes,
          .costs_alike = true};
}

std::function<Image(Index)> ImageSource::decoder() {
  return [this, videos = std::make_shared<VideoRuns>(set, own)](Index number) {
    const auto& part = set.part_of(number);
    const Index frame = number - part.first;
    auto image = part.frames.is_video() ? videos->reader_for(number)->read(frame)
                                        : io::FrameReader(part.frames, frame, io::Colours::as_stored).read(frame);
    decoded_bytes_ += image.layout.bytes();
    return image;
  };
}

Json ImageSource::record(engine::Result& result, Team& team, Videos listed) {
  const engine::SkippedItems::Names names{"images", "image"};
  skipped.refuse_if_all(set.size(), names);
  const auto row_of = [&](Index image) { return listed == Videos::whole ? set.file_number(image) : image; };
  std::vector<std::string> paths;
  for (Index image = 0; image < set.size(); ++image) {
    if (row_of(image) == std::ssize(paths))
      paths.push_back(listed == Videos::whole ? set.file(image).string() : set.name(image));
  }
  const auto spec = result.spec(names.list, std::ssize(paths));
  result.add(spec, std::move(paths));
  Index bytes = std::max(max_earlier_bytes_, decoded_bytes_.load());
  team.sum(std::span(&bytes, 1));
  Json summary{{"images", set.size()}, {"input_bytes", bytes}};
  summary.update(skipped.report(result, names, row_of));
  add_warnings(summary, set.warnings());
  return summary;
}

}  // namespace tessera
