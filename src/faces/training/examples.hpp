#pragma once

#include "faces/fitter.hpp"
#include "faces/training/context.hpp"

namespace tessera::faces {

struct LabelledFace {
  GreyImage image;
  Points points;
};

/// The face and its surroundings, no larger than training needs them.
LabelledFace cut_out(const GreyImage& image, const Points& points);
GreyImage mirrored(GreyImage image);
LabelledFace mirrored(const LabelledFace& face);
LabelledFace scaled(const LabelledFace& face, double factor);

/// One version of a training face.
struct Example {
  const LabelledFace* face;
  Index source;  ///< the same for all versions of a face, which cross-validation keeps together
  Shape shape;   ///< that fits the points best
  float yaw;
};

/// Each face as it is, mirrored, and at the low resolution of a face in a crowd.
class Examples {
 public:
  /// `faces` must outlive this.
  Examples(const TrainingContext& context, std::span<const LabelledFace> faces, const ShapeModel& model);
  Examples(const Examples&) = delete;
  Examples& operator=(const Examples&) = delete;

  enum Version { original, mirror_image, blurred };
  static constexpr int versions = 3;

  /// As (source, version).
  [[nodiscard]] const std::vector<Example>& all() const { return all_; }
  [[nodiscard]] Index sources() const { return std::ssize(all_) / versions; }

  /// A start as fitting meets them: the mean face in an inexact box, or the fit of a frame before.
  [[nodiscard]] Face start_of(const Example& example, Random& random) const;

 private:
  std::vector<LabelledFace> made_;
  std::vector<Example> all_;
};

/// Moves, scales and turns a shape at random. `shift` is in faces, and `roll` in radians.
Shape shaken(Shape shape, Random& random, double shift, double log_size, double roll);

}  // namespace tessera::faces
