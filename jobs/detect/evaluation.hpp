#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dpm/detections.hpp"
#include "engine/result.hpp"
#include "io/annotations/annotations.hpp"
#include "io/image_sets/image_set.hpp"
#include "learn/average_precision.hpp"
#include "team/team.hpp"

namespace tessera::detect {

/// The true objects in one rank's images. They are read at the start, so that a bad file costs no time.
class Truth {
 public:
  /// Collective. Refuses annotations that match no image at all, that are for images of another size, or that have
  /// none of the classes of `targets`.
  Truth(const Path& path, const io::ImageSet& images, std::span<const Index> own, std::span<const dpm::Target> targets,
        Team& team);

  [[nodiscard]] bool has(Index image) const { return objects_.contains(image); }
  [[nodiscard]] std::vector<learn::TrueObject> objects(Index image, const dpm::Model& model) const;
  [[nodiscard]] Index annotated_images() const { return annotated_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Adds /coco, if the annotations are COCO's: the ids that an export has to give back.
  void add_coco_ids(engine::Result& file) const;

 private:
  std::map<Index, std::vector<io::LabelledObject>> objects_;
  Index annotated_ = 0;
  std::vector<std::string> warnings_;
  std::vector<std::string> image_ids_;     ///< of all images
  std::vector<std::string> category_ids_;  ///< of the targets
};

/// How one class's detections fared, in some of the images.
struct Judged {
  Index objects = 0;
  std::vector<float> hits;
  std::vector<float> misses;

  /// Adds an image, and returns the verdicts on its detections.
  std::vector<learn::Verdict> add(const dpm::Scan& scan, std::span<const dpm::Detection> detections,
                                  std::span<const learn::TrueObject> truth);
  void add(const Judged& other);
};

/// Collective. Each entry over the images of all ranks.
std::vector<learn::PrecisionRecall> pool_judgements(Team& team, std::span<const Judged> own);

/// Over the values that are not NaN.
double mean_of_known(std::span<const double> values);

}  // namespace tessera::detect
