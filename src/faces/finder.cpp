#include "faces/finder.hpp"

#include <algorithm>

#include "dpm/detections.hpp"

namespace tessera::faces {

/// Between the SVM's boundary and the margin of its negatives.
constexpr float proposal_threshold = -0.6F;

dpm::PlanarImage to_planar(const GreyImage& image) {
  dpm::PlanarImage planar{image.size, {}};
  planar.planes.reserve(3 * image.pixels.size());
  for (int channel = 0; channel < 3; ++channel)
    planar.planes.insert(planar.planes.end(), image.pixels.begin(), image.pixels.end());
  return planar;
}

dpm::Detector start_detector(engine::Context& context, const dpm::Model& model, float threshold, Index bytes) {
  const Index for_scores = engine::Device::is_gpu() ? context.budget().left(engine::Pool::device) / 2 : bytes / 4 * 3;
  return {context.device(), {{model, threshold}}, {.device_bytes = for_scores, .candidate_bytes = bytes / 4}};
}

Box face_in(const dpm::Model& detector, const dpm::Candidate& candidate) {
  const auto window = dpm::window_box(detector, candidate);
  return square_about(
      {static_cast<float>((window.x1 + window.x2) / 2 - 1), static_cast<float>((window.y1 + window.y2) / 2 - 1)},
      static_cast<float>(window.width()) / window_in_faces);
}

Finder::Finder(engine::Context& context, const Model& model, Fitter& fitter, Settings settings)
    : fitter_(fitter),
      settings_(settings),
      memory_(context.budget().take_up_to(engine::Pool::host)),
      device_bytes_left_(context.budget().left(engine::Pool::device)),
      detector_(start_detector(context, model.detector, proposal_threshold, memory_.bytes())) {}

bool Finder::resume(engine::Budget& budget, Settings settings) {
  settings_ = settings;
  const Index bytes = std::exchange(memory_, {}).bytes();
  memory_ = budget.take_up_to(engine::Pool::host);
  return memory_.bytes() == bytes && budget.left(engine::Pool::device) == device_bytes_left_;
}

std::vector<Box> Finder::propose(const GreyImage& image) {
  const double factor = min_face_px / settings_.min_face_px;
  const auto scan = detector_.scan(factor == 1 ? to_planar(image) : to_planar(scaled(image, factor)));

  auto candidates = scan.candidates;
  std::ranges::sort(candidates, {},
                    [](const dpm::Candidate& own) { return std::tuple(-own.score, own.position, own.component); });
  const auto enlarged = [&](float at) { return static_cast<float>((at + 0.5) / factor - 0.5); };
  std::vector<Box> boxes;
  for (const auto& candidate : candidates) {
    const auto found = face_in(detector_.targets().front().model, candidate);
    const Box box{enlarged(found.x0), enlarged(found.y0), enlarged(found.x1), enlarged(found.y1)};
    if (std::ranges::none_of(boxes, [&](const Box& better) { return overlap(better, box) > 0.4; }))
      boxes.push_back(box);
  }
  return boxes;
}

std::vector<FittedFace> Finder::find(const GreyImage& image, std::span<const Box> known) {
  std::vector<Box> taken(known.begin(), known.end());
  const auto is_taken = [&](const Box& box) {
    return std::ranges::any_of(taken, [&](const Box& other) { return are_one_face(box, other); });
  };
  std::vector<Face> starts;
  for (const auto& box : propose(image)) {
    if (!is_taken(box)) starts.push_back({&image, registered(shape_in(box))});
  }
  // A window is a rough start, so whatever may be a face is fitted again from its first fit.
  auto fitted = fitter_.fit(starts, settings_.method);
  starts.clear();
  for (const auto& face : fitted) {
    if (face.confidence >= settings_.min_confidence / 10) starts.push_back({&image, registered(face.shape)});
  }
  fitted = fitter_.fit(starts, settings_.method);

  std::ranges::stable_sort(fitted, std::greater(), &FittedFace::confidence);
  std::vector<FittedFace> found;
  for (const auto& face : fitted) {
    if (face.confidence < settings_.min_confidence || is_taken(box_of(face.points))) continue;
    taken.push_back(box_of(face.points));
    found.push_back(face);
  }
  return found;
}

}  // namespace tessera::faces
