#include "jobs/stereo/datasets.hpp"
#include <nlohmann/json.hpp>
#include "jobs/summary_fields.hpp"

namespace tessera {

std::vector<Dimension> add_frame_dimensions(engine::Result& file, const Recording& recording, ImageSize size) {
  const auto frame = file.add_counting_dimension("frame", recording.frames(), "frame of the recording");
  const auto [y, x] = file.add_image_dimensions(size.rows, size.columns);
  const auto& first = recording.inputs().front();
  if (!first.is_video()) {
    file.add({"images", {frame}, "file of the left side", ""},
             std::vector<std::string>(first.images.begin(), first.images.end()));
  } else if (const double seconds_per_tick = first.video.seconds_per_tick; seconds_per_tick > 0) {
    const auto& found = first.video.frames;
    std::vector<double> seconds;
    for (const auto& one : found) {
      seconds.push_back(static_cast<double>(one.timestamp - found.front().timestamp) * seconds_per_tick);
    }
    file.add({"time", {frame}, "time since the first frame", "s"}, seconds);
  }
  return {frame, y, x};
}

ArraySpec disparity_spec(const std::vector<Dimension>& dimensions) {
  return {"disparity", dimensions, "x in the left image less x in the right", "pixel"};
}

Json record_frames(engine::Result& file, Team& team, const Recording& recording, engine::SkippedItems& skipped) {
  const engine::SkippedItems::Names names{"frame", "frame"};
  skipped.pool(team);
  skipped.refuse_if_all(recording.frames(), names);
  Json summary{{"frames", recording.frames()}, {"input_bytes", recording.bytes()}};
  summary.update(skipped.report(file, names));
  add_warnings(summary, recording.warnings());
  return summary;
}

}  // namespace tessera
