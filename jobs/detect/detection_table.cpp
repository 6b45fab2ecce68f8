#include "jobs/detect/detection_table.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::detect {
namespace {

constexpr Index sides = 4;

void push_box(std::vector<double>& values, const dpm::Box& box) {
  values.insert(values.end(), {box.x1, box.y1, box.x2, box.y2});
}

/// By the timestamps, since a frame rate may vary. NaN for a bare stream, which has none.
double seconds_at(const io::VideoIndex& video, Index frame) {
  if (video.seconds_per_tick == 0) return NAN;
  return static_cast<double>(video.frames[frame].timestamp - video.frames.front().timestamp) * video.seconds_per_tick;
}

}  // namespace

DetectionTable::DetectionTable(engine::Result& file, const io::ImageSet& images, std::span<const dpm::Target> targets,
                               bool has_parts, bool has_verdicts)
    : images_(images), targets_(targets), has_parts_(has_parts), has_verdicts_(has_verdicts) {
  using enum SampleType;
  const std::pair<std::string, std::string> convention{
      "convention",
      "x1, y1, x2, y2 in PASCAL's 1-based pixels: the top-left pixel is (1, 1), and both ends are inside"};
  const auto side = file.add_names("side", {"x1", "y1", "x2", "y2"}, "side of a box");
  std::vector<engine::ColumnSpec> columns{
      {"detections/image", int64, "index into /images"},
      {"detections/class", int32, "index into /classes"},
      {"detections/score", float32, "score of the model", "1"},
      {"detections/component", int32, "component of the model, counted from 0"},
      {"detections/box", float64, "box, clipped to the image", "pixel", {side}, {convention}}};
  if (has_parts) {
    for (const auto& target : targets) {
      roots_.push_back(dpm::is_mixture_of_stars(target.model) ? 1 : 0);
      max_parts_ = std::max<Index>({max_parts_, 1, dpm::count_placements(target.model) - roots_.back()});
    }
    const auto part = file.add_counting_dimension("part", max_parts_, "part, in the order of the model's rules");
    columns.push_back({"detections/parts",
                       float64,
                       "boxes of the parts, not clipped; NaN after the last",
                       "pixel",
                       {part, side},
                       {convention}});
  }
  if (has_verdicts)
    columns.push_back({"detections/match", int8, "1 for a true positive, 0 for a false one, -1 for neither"});
  for (Index image = 0; image < images.size() && !has_video_; ++image)
    has_video_ = images.part_of(image).frames.is_video();
  if (has_video_) {
    columns.push_back({"detections/frame", int64, "frame of the video, counted from 0; 0 in a single image"});
    columns.push_back({"detections/time", float64, "seconds from the video's first frame; NaN in a single image"});
  }
  table_ = file.add_table({"detection", "detection, by image, then class, then falling score", columns});
}

void DetectionTable::append(Index image, const dpm::Scan& scan, std::span<const dpm::Detection> detections,
                            std::span<const learn::Verdict> verdicts) {
  const std::vector<Index> images(detections.size(), image);
  std::vector<std::int32_t> classes;
  std::vector<float> scores;
  std::vector<std::int32_t> components;
  std::vector<double> boxes;
  std::vector<double> parts;
  for (const auto& [index, box] : detections) {
    const auto& candidate = scan.candidates[index];
    classes.push_back(candidate.model);
    scores.push_back(candidate.score);
    components.push_back(candidate.component);
    push_box(boxes, box);
    if (!has_parts_) continue;
    for (const auto& placed : scan.placements_of(index).subspan(roots_[candidate.model])) {
      push_box(parts, dpm::filter_box(targets_[candidate.model].model, placed));
    }
    parts.resize(scores.size() * max_parts_ * sides, NAN);
  }
  std::vector<learn::Verdict> matches(verdicts.begin(), verdicts.end());
  matches.resize(detections.size(), learn::Verdict::ignored);

  const auto& part = images_.part_of(image);
  const bool is_frame = part.frames.is_video();
  const std::vector<Index> frames(detections.size(), is_frame ? image - part.first : 0);
  const std::vector<double> times(detections.size(),
                                  is_frame ? seconds_at(part.frames.video, image - part.first) : NAN);

  using engine::Table;
  std::vector columns{Table::values_of(images), Table::values_of(classes), Table::values_of(scores),
                      Table::values_of(components), Table::values_of(boxes)};
  if (has_parts_) columns.push_back(Table::values_of(parts));
  if (has_verdicts_) columns.push_back(Table::values_of(matches));
  if (has_video_) columns.insert(columns.end(), {Table::values_of(frames), Table::values_of(times)});
  table_.append_values(image, columns);
}

void add_accuracy(engine::Result& file, const Dimension& classes, std::span<const learn::PrecisionRecall> accuracy) {
  using learn::PrecisionRecall;
  const auto add = [&](const char* name, const char* long_name, auto figure) {
    std::vector<std::decay_t<std::invoke_result_t<decltype(figure), PrecisionRecall>>> values;
    for (const auto& own : accuracy) values.push_back(std::invoke(figure, own));
    file.add({name, {classes}, long_name}, values);
  };
  add("objects", "true objects that are not marked difficult", &PrecisionRecall::objects);
  add("true_positives", "detections that are the first on a true object", &PrecisionRecall::true_positives);
  add("false_positives", "detections on no true object, or on one already found", &PrecisionRecall::false_positives);
  add("precision", "precision of all detections", &PrecisionRecall::precision);
  add("recall", "recall of all detections", &PrecisionRecall::recall);
  add("average_precision", "average precision by the VOC 2007 rule", &PrecisionRecall::average_precision);

  std::vector<Index> owners;
  std::vector<float> scores;
  std::vector<double> precisions;
  std::vector<double> recalls;
  for (Index owner = 0; owner < classes.size; ++owner) {
    for (Index hit = 0; hit < accuracy[owner].true_positives(); ++hit) {
      owners.push_back(owner);
      scores.push_back(accuracy[owner].hits[hit]);
      precisions.push_back(accuracy[owner].precision_at(hit));
      recalls.push_back(accuracy[owner].recall_at(hit));
    }
  }
  const auto hit =
      file.add_counting_dimension("hit", std::ssize(owners), "true positive, by class, then falling score");
  file.add({"curve/class", {hit}, "index into /classes", ""}, owners);
  file.add({"curve/score", {hit}, "score of the true positive"}, scores);
  file.add({"curve/precision", {hit}, "precision of the detections down to that score"}, precisions);
  file.add({"curve/recall", {hit}, "recall of the detections down to that score"}, recalls);
}

}  // namespace tessera::detect
