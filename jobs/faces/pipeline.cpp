#include "jobs/faces/pipeline.hpp"

#include "base/timers.hpp"

namespace tessera::landmarks {

Pipeline::Pipeline(engine::Device& device, Models& models, const Parameters& parameters, Index memory_bytes,
                   FaceTable& table)
    : device_(device),
      models_(models),
      finding_{.method = parameters.is("method", "rlms") ? faces::Method::rlms : faces::Method::drmf,
               .min_face_px = parameters.get<double>("min_face"),
               .min_confidence = parameters.get<double>("min_confidence"),
               .memory_bytes = memory_bytes / 2},
      tracking_{.method = finding_.method,
                .min_confidence = finding_.min_confidence,
                .detect_every = parameters.get<Index>("detect_every"),
                .smooths = !parameters.get<bool>("no_smoothing")},
      table_(table),
      max_waiting_bytes_(std::min(memory_bytes / 8, 256 * mebibyte)) {}

faces::Finder& Pipeline::finder() {
  if (!finder_) finder_.emplace(device_, models_.face, *models_.fitter, finding_);
  return *finder_;
}

void Pipeline::add_image(Sighting sighting, const std::optional<std::vector<faces::Box>>& boxes) {
  if (!boxes) {
    const Stopwatch finding;
    for (int track = 0; const auto& face : finder().find(sighting.pixels)) sighting.faces.push_back({face, track++});
    seconds_ += finding.seconds();
    return record({&sighting, 1});
  }
  sighting.faces.resize(boxes->size());
  waiting_boxes_.insert(waiting_boxes_.end(), boxes->begin(), boxes->end());
  waiting_bytes_ += sighting.pixels.size.pixels() + bytes_of<Sighting>(1);
  waiting_.push_back(std::move(sighting));
  const Index batch = engine::Device::is_gpu() ? 1024 : 96 * device_.threads();
  if (std::ssize(waiting_boxes_) >= batch || waiting_bytes_ >= max_waiting_bytes_) flush();
}

void Pipeline::add_frame(Sighting sighting, Index video, const std::optional<std::vector<faces::Box>>& boxes) {
  flush();
  const Stopwatch tracking;
  const bool is_first = std::exchange(video_, video) != video;
  if (is_first) {
    auto settings = tracking_;
    if (boxes) settings.detect_every = std::numeric_limits<Index>::max();
    tracker_.emplace(models_.face.shape, *models_.fitter, finder(), settings);
  }
  if (!boxes || !boxes->empty())
    sighting.faces =
        tracker_->advance(sighting.pixels, boxes && is_first ? std::span(*boxes) : std::span<const faces::Box>());
  seconds_ += tracking.seconds();
  record({&sighting, 1});
}

void Pipeline::flush() {
  const Stopwatch fitting;
  std::vector<faces::Face> starts;
  for (const auto& sighting : waiting_) {
    for (std::size_t i = 0; i < sighting.faces.size(); ++i)
      starts.push_back({&sighting.pixels, registered(shape_in(waiting_boxes_[starts.size()]))});
  }
  const auto fitted = models_.fitter->fit(starts, finding_.method);
  for (auto next = fitted.begin(); auto& sighting : waiting_) {
    for (int track = 0; auto& face : sighting.faces) face = {*next++, track++};
  }
  seconds_ += fitting.seconds();
  record(waiting_);
  waiting_.clear();
  waiting_boxes_.clear();
  waiting_bytes_ = 0;
}

void Pipeline::record(std::span<const Sighting> sightings) {
  const auto classes = models_.expression.classes.size();
  std::vector<float> probabilities;
  if (classes > 0) {
    std::vector<faces::Face> all;
    for (const auto& sighting : sightings) {
      for (const auto& own : sighting.faces) all.push_back({&sighting.pixels, registered(own.face.shape)});
    }
    probabilities =
        expression_probabilities(models_.expression, describe_expressions(models_.face, *models_.fitter, all));
  }
  std::span<const float> rest = probabilities;
  for (const auto& sighting : sightings) {
    table_.append(sighting, rest.first(sighting.faces.size() * classes));
    rest = rest.subspan(sighting.faces.size() * classes);
  }
}

}  // namespace tessera::landmarks
