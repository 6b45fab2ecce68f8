#pragma once

#include "base/parameters.hpp"
#include "jobs/faces/face_table.hpp"

namespace tessera::landmarks {

/// The models of a task, and the fitter that has them on the device.
struct Models {
  faces::Model face;
  faces::ExpressionModel expression;  ///< may have no classes
  std::optional<faces::Fitter> fitter{};
};

/// Takes one rank's images and frames in order, to rows of the table. Faces in given boxes wait until they fill a
/// batch.
class Pipeline {
 public:
  /// `models` and `table` must outlive the pipeline.
  Pipeline(engine::Device& device, Models& models, const Parameters& parameters, Index memory_bytes, FaceTable& table);

  /// Without `boxes`, faces are detected.
  void add_image(Sighting sighting, const std::optional<std::vector<faces::Box>>& boxes);
  /// Frames of one `video` follow one another. Its `boxes` start the tracks in its first frame.
  void add_frame(Sighting sighting, Index video, const std::optional<std::vector<faces::Box>>& boxes);
  /// Fits and records what waits.
  void flush();

  /// What finding and fitting the faces has taken.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  faces::Finder& finder();
  void record(std::span<const Sighting> sightings);

  engine::Device& device_;
  Models& models_;
  faces::FinderSettings finding_;
  faces::TrackerSettings tracking_;
  FaceTable& table_;
  std::optional<faces::Finder> finder_;
  std::optional<faces::Tracker> tracker_;
  Index video_ = -1;
  std::vector<Sighting> waiting_;
  std::vector<faces::Box> waiting_boxes_;
  Index waiting_bytes_ = 0;
  Index max_waiting_bytes_;
  double seconds_ = 0;
};

}  // namespace tessera::landmarks
