#include "faces/tracker.hpp"

#include <algorithm>

namespace tessera::faces {
namespace {

/// A lost face is looked for in every frame, and gets its number back, for so many frames.
constexpr Index remembered_frames = 60;

/// The greatest RMS move of the jaw, the brows, the nose, either eye or the mouth, in faces.
float motion_between(const Points& before, const Points& after) {
  constexpr int part_ends[] = {17, 27, 36, 42, 48, point_count};
  float largest = 0;
  for (int first = 0; const int end : part_ends) {
    float sum = 0;
    for (int i = first; i < end; ++i) {
      const Point move{after[i].x - before[i].x, after[i].y - before[i].y};
      sum += move.x * move.x + move.y * move.y;
    }
    largest = std::max(largest, sum / static_cast<float>(end - first));
    first = end;
  }
  return std::sqrt(largest) / box_of(after).size();
}

}  // namespace

FittedFace smoothed(const ShapeModel& model, const FittedFace& shown, const FittedFace& fitted) {
  constexpr float real_motion = 0.02F;
  constexpr float min_gain = 0.2F;
  const float motion = motion_between(shown.points, fitted.points) / real_motion;
  const float gain = std::min(1.0F, min_gain + (1 - min_gain) * motion * motion);
  if (gain == 1) return fitted;
  auto result = fitted;
  for (int i = 0; i < parameter_count; ++i) result.shape[i] = std::lerp(shown.shape[i], fitted.shape[i], gain);
  result.points = model.points(result.shape);
  return result;
}

std::vector<Box> Tracker::held_boxes() const {
  std::vector<Box> boxes;
  for (const auto& track : tracks_) {
    if (track.lost_frames == 0) boxes.push_back(box_of(track.shown.points));
  }
  return boxes;
}

void Tracker::follow(const GreyImage& frame) {
  std::vector<Face> starts;
  for (const auto& track : tracks_) {
    if (track.lost_frames == 0) starts.push_back({&frame, registered(track.start)});
  }
  const auto fitted = fitter_.fit(starts, settings_.method);
  std::vector<Box> held;
  for (auto next = fitted.begin(); auto& track : tracks_) {
    if (track.lost_frames++ > 0) continue;
    const auto& face = *next++;
    const auto box = box_of(face.points);
    // Of two tracks that meet on one face, the older keeps it. A face that is held may look worse than a new one must.
    const auto is_same = [&](const Box& other) { return overlap(box, other) > 0.6; };
    if (!(face.confidence >= settings_.min_confidence / 2) || std::ranges::any_of(held, is_same)) continue;
    held.push_back(box);
    track = {track.number, face.shape, settings_.no_smoothing ? face : smoothed(model_, track.shown, face)};
  }
  std::erase_if(tracks_, [](const Track& track) { return track.lost_frames > remembered_frames; });
}

void Tracker::detect(const GreyImage& frame) {
  for (const auto& face : finder_.find(frame, held_boxes())) {
    const auto nearness = [box = box_of(face.points)](const Track& track) {
      return track.lost_frames == 0 ? 0 : overlap(box, box_of(track.shown.points));
    };
    const auto nearest = std::ranges::max_element(tracks_, {}, nearness);
    if (nearest != tracks_.end() && nearness(*nearest) > 0.3) {
      *nearest = {nearest->number, face.shape, face};
    } else {
      tracks_.push_back({next_number_++, face.shape, face});
    }
  }
}

std::vector<TrackedFace> Tracker::advance(const GreyImage& frame, std::span<const Box> given) {
  follow(frame);
  std::vector<Face> starts;
  for (const auto& box : given) starts.push_back({&frame, registered(shape_in(box))});
  for (const auto& face : fitter_.fit(starts, settings_.method)) tracks_.push_back({next_number_++, face.shape, face});

  const bool misses_a_face = tracks_.empty() || held_boxes().size() < tracks_.size();
  if (given.empty() && (misses_a_face || frames_ % settings_.detect_every == 0)) detect(frame);
  ++frames_;

  std::vector<TrackedFace> faces;
  for (const auto& track : tracks_) {
    if (track.lost_frames == 0) faces.push_back({track.shown, track.number});
  }
  return faces;
}

}  // namespace tessera::faces
