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

DetectorMemory::DetectorMemory(engine::Budget& budget, Index max_host_bytes)
    : host(budget.take_up_to(engine::Pool::host, max_host_bytes)) {
  if (engine::Device::is_gpu()) gpu = budget.take_up_to(engine::Pool::device, budget.left(engine::Pool::device) / 2);
}

dpm::Detector start_detector(engine::Device& device, const dpm::Model& model, float threshold,
                             const DetectorMemory& memory) {
  const Index quarter = memory.host.bytes() / 4;
  const Index for_scores = engine::Device::is_gpu() ? memory.gpu.bytes() : 3 * quarter;
  return {device, {{model, threshold}}, {.device_bytes = for_scores, .candidate_bytes = quarter}};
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
      memory_(context.budget()),
      detector_(start_detector(context.device(), model.detector, proposal_threshold, memory_)) {}

bool Finder::resume(engine::Budget& budget, Settings settings) {
  settings_ = settings;
  const auto sizes = [&] { return std::pair(memory_.host.bytes(), memory_.gpu.bytes()); };
  const auto before = sizes();
  memory_ = {};
  memory_ = DetectorMemory(budget);
  return sizes() == before;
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
  return confirm(std::array{Proposals{&image, propose(image), known}}).front();
}

std::vector<std::vector<FittedFace>> Finder::confirm(std::span<const Proposals> images) {
  const auto lies_on = [](const Box& box, std::span<const Box> others) {
    return std::ranges::any_of(others, [&](const Box& other) { return are_one_face(box, other); });
  };
  std::vector<Face> starts;
  std::vector<std::size_t> owners;
  for (std::size_t number = 0; number < images.size(); ++number) {
    for (const auto& box : images[number].boxes) {
      if (lies_on(box, images[number].known)) continue;
      starts.push_back({images[number].image, registered(shape_in(box))});
      owners.push_back(number);
    }
  }
  // A window is a rough start, so whatever may be a face is fitted again from its first fit.
  std::size_t kept = 0;
  for (std::size_t i = 0; const auto& face : fitter_.fit(starts, settings_.method)) {
    if (face.confidence >= settings_.min_confidence / 10) {
      starts[kept] = {starts[i].image, registered(face.shape)};
      owners[kept++] = owners[i];
    }
    ++i;
  }
  std::vector<std::vector<FittedFace>> found(images.size());
  for (std::size_t i = 0; const auto& face : fitter_.fit(std::span(starts).first(kept), settings_.method))
    found[owners[i++]].push_back(face);

  for (std::size_t number = 0; number < images.size(); ++number) {
    auto fitted = std::exchange(found[number], {});
    std::ranges::stable_sort(fitted, std::greater(), &FittedFace::confidence);
    std::vector taken(images[number].known.begin(), images[number].known.end());
    for (const auto& face : fitted) {
      if (face.confidence < settings_.min_confidence || lies_on(box_of(face.points), taken)) continue;
      taken.push_back(box_of(face.points));
      found[number].push_back(face);
    }
  }
  return found;
}

}  // namespace tessera::faces
