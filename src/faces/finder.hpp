#pragma once

#include "dpm/detector.hpp"
#include "engine/context.hpp"
#include "faces/fitter.hpp"

namespace tessera::faces {

/// The size of the smallest face that the detector's window fits.
constexpr int min_face_px = 30;

dpm::PlanarImage to_planar(const GreyImage& image);
/// A detector of `model`'s windows that score more than `threshold`, in about so much memory.
dpm::Detector start_detector(engine::Context& context, const dpm::Model& model, float threshold, Index bytes);
/// The face in one of the detector's windows.
Box face_in(const dpm::Model& detector, const dpm::Candidate& candidate);

struct Settings {
  Method method = Method::drmf;
  double min_face_px = faces::min_face_px;
  double min_confidence = 0.5;
  Index detect_every = 10;  ///< frames of a video, while every face is held
  bool no_smoothing = false;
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

 private:
  Fitter& fitter_;
  Settings settings_;
  engine::Lease memory_;
  Index device_bytes_left_;
  dpm::Detector detector_;
};

/// Whether two boxes are too close to hold two faces.
inline bool are_one_face(const Box& a, const Box& b) { return containment(a, b) > 0.5; }

}  // namespace tessera::faces
