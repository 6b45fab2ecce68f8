#pragma once

#include "engine/tile_sink.hpp"
#include "engine/tiles.hpp"
#include "stereo/survey.hpp"

namespace tessera::stereo {

/// Takes maps in host memory, which stay until the future is ready. Their `rows` are counted through all frames. Called
/// equally often on every rank, perhaps with no rows.
using WriteMaps = std::function<std::shared_future<void>(LineRange rows, const Maps& maps)>;

/// Streams each rank's frames through its device in batches, or its band of a single pair. It lasts from task to task.
class SequenceMatcher {
 public:
  explicit SequenceMatcher(engine::Context& context) : context_(context) {}

  /// Collective. Begins a task: refuses a pair that does not fit the memory, and draws what the last task's buffers
  /// still hold.
  void check_memory(const Sequence& sequence, const Work& work);
  /// Collective. Returns once the maps are written, with the pooled tally.
  Tally run(const Sequence& sequence, const Work& work, Survey& survey, const Truth& truth, const WriteMaps& write);

  [[nodiscard]] Index batch_frames() const { return batch_frames_; }

 private:
  struct Plan;

  /// The largest plan that fits the budget, or else the smallest.
  [[nodiscard]] Plan plan_for(const Sequence& sequence, const Work& work);
  /// Collective. With this rank's band, if the team is to share one pair.
  [[nodiscard]] Work own_part(const Sequence& sequence, const Work& work);
  void draw(const Plan& plan, const Work& work);

  engine::Context& context_;
  Index batch_frames_ = 0;
  engine::Lease host_memory_;
  engine::Lease gpu_memory_;
  Matcher matcher_{context_.device()};
  engine::Tiles pairs_{context_};
  engine::TileSink maps_{context_.device()};
};

}  // namespace tessera::stereo
