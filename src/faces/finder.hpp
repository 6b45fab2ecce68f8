#pragma once

#include "dpm/detector.hpp"
#include "engine/context.hpp"
#include "faces/fitter.hpp"

namespace tessera::faces {

/// The size of the smallest face that the detector's window fits.
constexpr int min_face_px = 30;

dpm::PlanarImage to_planar(const GreyImage& image);

/// What a detector may use: so much of the host's memory as the budget can spare, and half of what a GPU has left.
struct DetectorMemory {
  DetectorMemory() = default;
  explicit DetectorMemory(engine::Budget& budget, Index max_host_bytes = std::numeric_limits<Index>::max());

  engine::Lease host;
  engine::Lease gpu;
};

/// A detector of `model`'s windows that score more than `threshold`.
dpm::Detector start_detector(engine::Device& device, const dpm::Model& model, float threshold,
                             const DetectorMemory& memory);
/// The face in one of the detector's windows.
Box face_in(const dpm::Model& detector, const dpm::Candidate& candidate);

struct Settings {
  Method method = Method::drmf;
  double min_face_px = faces::min_face_px;
  double min_confidence = 0.5;
  Index detect_every = 10;  ///< frames of a video, while every face is held
  bool no_smoothing = false;
};

struct Proposals {
  const GreyImage* image;
  std::vector<Box> boxes;
  std::span<const Box> known{};
};

/// Finds faces in two steps. The detector proposes windows freely; each is fitted, and the check of the fit decides.
class Finder {
 public:
  /// `model` and `fitter` must outlive the finder. It draws most of what the budget has left.
  Finder(engine::Context& context, const Model& model, Fitter& fitter, Settings settings);

  /// Takes up another task with the detector's buffers, if that task leaves it the same memory.
  [[nodiscard]] bool resume(engine::Budget& budget, Settings settings);

  /// The detector's best boxes, by falling score.
  std::vector<Box> propose(const GreyImage& image);
  /// By falling confidence. Faces that lie on one of `known` are left out.
  std::vector<FittedFace> find(const GreyImage& image, std::span<const Box> known = {});
  /// The second step of `find` for several images, whose fits share their batches.
  std::vector<std::vector<FittedFace>> confirm(std::span<const Proposals> images);

 private:
  Fitter& fitter_;
  Settings settings_;
  DetectorMemory memory_;
  dpm::Detector detector_;
};

/// Whether two boxes are too close to hold two faces.
inline bool are_one_face(const Box& a, const Box& b) { return containment(a, b) > 0.5; }

}  // namespace tessera::faces
