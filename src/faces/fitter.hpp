#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/budget.hpp"
#include "engine/device.hpp"
#include "faces/grey_image.hpp"
#include "faces/model.hpp"

namespace tessera::faces {

enum class Method { drmf, rlms };

/// A face in its own frame.
struct Face {
  const GreyImage* image;
  Fit fit;
};

/// In the image's pixels.
struct FittedFace {
  Shape shape;
  Points points;
  std::array<float, point_count> point_confidences;
  float confidence = 0;  ///< the probability that the fit is a good one; 0 while the model has no check
};

/// What the check of a fit weighs.
std::array<float, evidence_count> evidence_of(const FittedFace& face);

/// Fits a model to batches of faces. A GPU takes many at once; each core takes a few, whose data stay in its cache. No
/// face's result depends on the others. Every call waits.
class Fitter {
 public:
  /// A model that is being trained needs only what the calls made of it use.
  Fitter(engine::Device& device, const Model& model);
  ~Fitter();

  /// Draws a GPU's memory for one task, and keeps to what it gets. Cores need only a few megabytes.
  [[nodiscard]] engine::Lease take_memory(engine::Budget& budget);
  /// The number of faces from which `fit` is at its fastest.
  [[nodiscard]] Index best_batch() const;

  std::vector<FittedFace> fit(std::span<const Face> starts, Method method);

  /// The patch at each of `nodes`, of which every face has equally many.
  std::vector<FeaturePair> patches(int level, std::span<const Face> faces, std::span<const Node> nodes);
  /// (face, point, window cell), about the points of `faces`.
  std::vector<float> windows(int level, std::span<const Face> faces);
  /// (face, regressor input), for faces that were registered as `starts` and have since moved to `present`.
  std::vector<float> inputs(int level, std::span<const Face> starts, std::span<const Fit> present);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::faces
