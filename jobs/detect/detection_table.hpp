#pragma once

#include <span>
#include <vector>

#include "base/schema.hpp"
#include "dpm/detections.hpp"
#include "engine/result.hpp"
#include "io/image_sets/image_set.hpp"
#include "learn/average_precision.hpp"

namespace tessera::detect {

Schema detection_schema();
Schema accuracy_schema();

/// The group /detections of a result.
class DetectionTable {
 public:
  DetectionTable(engine::Result& result, const io::ImageSet& images, std::span<const dpm::Target> targets,
                 bool has_parts, bool has_verdicts);

  /// The detections of one class. Without `verdicts`, they count as ignored.
  void append(Index image, const dpm::Scan& scan, std::span<const dpm::Detection> detections,
              std::span<const learn::Verdict> verdicts);

 private:
  /// Of each model: 1 where the first filter is the root, which is no part.
  std::vector<int> roots_;
  const io::ImageSet& images_;
  std::span<const dpm::Target> targets_;
  Index max_parts_ = 0;
  bool has_parts_;
  bool has_verdicts_;
  bool has_video_ = false;
  engine::Table table_{nullptr};
};

/// Adds each class's figures, and its precision and recall after each true positive as /curve.
void add_accuracy(engine::Result& result, std::span<const learn::PrecisionRecall> accuracy);

}  // namespace tessera::detect
