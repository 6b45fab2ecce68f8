#include "faces/analyser.hpp"

namespace tessera::faces {

Analyser::Analyser(engine::Context& context, Model model, ExpressionModel expressions, const Settings& settings)
    : model(std::move(model)),
      expressions(std::move(expressions)),
      context_(context),
      settings_(settings),
      fitter_(context.device(), this->model) {}

void Analyser::restart(const Settings& settings) {
  settings_ = settings;
  video_.reset();
  tracker_.reset();
  has_used_finder_ = false;
}

Finder& Analyser::finder() {
  if (!std::exchange(has_used_finder_, true) && finder_ && !finder_->resume(context_.budget(), settings_))
    finder_.reset();
  return finder_ ? *finder_ : finder_.emplace(context_, model, fitter_, settings_);
}

void Analyser::fit_boxes(std::span<Shot> shots) {
  std::vector<Face> starts;
  for (const auto& shot : shots) {
    if (!shot.boxes || shot.video) continue;
    for (const auto& box : *shot.boxes) starts.push_back({&shot.image, registered(shape_in(box))});
  }
  const auto fitted = fitter_.fit(starts, settings_.method);
  for (auto next = fitted.begin(); auto& shot : shots) {
    if (!shot.boxes || shot.video) continue;
    for (int number = 0; number < std::ssize(*shot.boxes); ++number) shot.faces.push_back({*next++, number});
  }
}

void Analyser::track(Shot& frame) {
  const bool is_first = std::exchange(video_, frame.video) != frame.video;
  if (is_first) {
    auto settings = settings_;
    if (frame.boxes) settings.detect_every = std::numeric_limits<Index>::max();
    tracker_.emplace(model.shape, fitter_, finder(), settings);
  }
  if (frame.boxes && frame.boxes->empty()) return;
  frame.faces = tracker_->advance(frame.image, frame.boxes && is_first ? *frame.boxes : std::vector<Box>());
}

void Analyser::read_expressions(std::span<Shot> shots) {
  std::vector<Face> all;
  for (const auto& shot : shots) {
    for (const auto& own : shot.faces) all.push_back({&shot.image, registered(own.face.shape)});
  }
  const auto probabilities = expression_probabilities(expressions, describe_expressions(model, fitter_, all));
  for (auto next = probabilities.begin(); auto& shot : shots) {
    shot.expressions.assign(next, next + std::ssize(shot.faces) * std::ssize(expressions.classes));
    next += std::ssize(shot.expressions);
  }
}

void Analyser::propose(Shot& shot) {
  if (shot.boxes || shot.video) return;
  const Stopwatch detecting;
  shot.proposals = finder().propose(shot.image);
  fit_seconds += detecting.seconds();
}

void Analyser::confirm_proposals(std::span<Shot> shots) {
  if (std::ranges::all_of(shots, [](const Shot& shot) { return shot.proposals.empty(); })) return;
  std::vector<Proposals> all;
  for (const auto& shot : shots) all.push_back({&shot.image, shot.proposals});
  for (auto shot = shots.begin(); const auto& found : finder().confirm(all)) {
    for (int number = 0; const auto& face : found) shot->faces.push_back({face, number++});
    ++shot;
  }
}

void Analyser::analyse(std::span<Shot> shots) {
  const Stopwatch fitting;
  fit_boxes(shots);
  confirm_proposals(shots);
  for (auto& shot : shots) {
    if (shot.video) track(shot);
  }
  fit_seconds += fitting.seconds();
  if (!expressions.classes.empty()) read_expressions(shots);
}

std::vector<float> errors_against(const Points& truth, std::span<const TrackedFace> faces, double min_overlap) {
  std::vector<float> errors(faces.size(), NAN);
  const auto nearness = [box = box_of(truth)](const TrackedFace& own) { return overlap(box_of(own.face.points), box); };
  const auto nearest = std::ranges::max_element(faces, {}, nearness);
  if (nearest != faces.end() && nearness(*nearest) >= min_overlap)
    errors[nearest - faces.begin()] = static_cast<float>(fit_error(nearest->face.points, truth));
  return errors;
}

}  // namespace tessera::faces
