#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dpm/detections.hpp"
#include "dpm/detector.hpp"
#include "engine/stream.hpp"
#include "learn/average_precision.hpp"

// A detector's way through a set of images, and how its detections fare.
namespace tessera::dpm {

/// Makes the source of one pass over some images of a set, whose numbers ascend.
using ImagePass = std::function<engine::Source<PlanarImage>(std::vector<Index> images, std::string label)>;

/// The true objects of the images that are annotated, for each target.
using Truth = std::map<Index, std::vector<std::vector<learn::TrueObject>>>;

/// A detector's part of the budget. It leaves room for the images in flight.
class ScanMemory {
 public:
  explicit ScanMemory(engine::Context& context);

  [[nodiscard]] ScanSettings settings(Precision precision) const {
    return {.precision = precision, .device_bytes = scores_.bytes(), .candidate_bytes = candidates_.bytes()};
  }

 private:
  engine::Lease candidates_;
  engine::Lease scores_;
};

/// Collective. Calls `use` for each image, in order, while later ones are decoded.
void for_each_image(engine::Context& context, const engine::Source<PlanarImage>& source,
                    const std::function<void(Index image, const PlanarImage&)>& use);

/// Collective. As above, for their scans. Several images are scanned at once. Beside a GPU, `use` has a thread of its
/// own.
void for_each_scan(engine::Context& context, const engine::Source<PlanarImage>& source, Detector& detector,
                   const std::function<void(Index image, const Scan&)>& use);

/// Adds one class's detections in one image to `matches`, and returns the verdicts on them.
std::vector<learn::Verdict> match_detections(const Scan& scan, std::span<const Detection> detections,
                                             std::span<const learn::TrueObject> objects, learn::Matches& matches);

/// Collective. Takes each model's tally, and sums it over the ranks.
std::vector<PruningTally> pool_tallies(Team& team, Detector& detector);

}  // namespace tessera::dpm
