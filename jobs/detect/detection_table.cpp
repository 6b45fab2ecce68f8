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

Schema detection_schema() {
  using enum SampleType;
  const auto column = [](const char* name, SampleType type, const char* long_name, const char* units = "",
                         const char* indexes = "") {
    return Dataset{name, {"detection"}, long_name, units, Role::none, type, "", indexes};
  };
  return {dimension("side", "side of a box"),
          dimension("part", "part, in the order of the model's rules"),
          table_rows("detection", "detection, by image, then class, then falling score", "detections"),
          column("detections/image", int64, "index into /images", "", "images"),
          column("detections/frame", int64, "frame of the video, counted from 0; 0 in a single image"),
          column("detections/time", float64, "seconds from the video's first frame; NaN in a single image"),
          column("detections/class", int32, "index into /classes", "", "classes"),
          column("detections/score", float32, "score of the model", "1"),
          column("detections/component", int32, "component of the model, counted from 0"),
          {"detections/box", {"detection", "side"}, "box, clipped to the image", "pixel", Role::boxes, float64},
          {"detections/parts",
           {"detection", "part", "side"},
           "boxes of the parts, not clipped; NaN after the last",
           "pixel",
           Role::none,
           float64},
          column("detections/match", int8, "1 for a true positive, 0 for a false one, -1 for neither")};
}

DetectionTable::DetectionTable(engine::Result& result, const io::ImageSet& images, std::span<const dpm::Target> targets,
                               bool has_parts, bool has_verdicts)
    : images_(images), targets_(targets), has_parts_(has_parts), has_verdicts_(has_verdicts) {
  result.add("side", std::vector<std::string>{"x1", "y1", "x2", "y2"});
  std::vector<std::string> left_out;
  if (has_parts) {
    for (const auto& target : targets) {
      roots_.push_back(dpm::is_mixture_of_stars(target.model) ? 1 : 0);
      max_parts_ = std::max<Index>({max_parts_, 1, dpm::count_placements(target.model) - roots_.back()});
    }
    result.add_counting_dimension("part", max_parts_);
  } else {
    left_out.emplace_back("detections/parts");
  }
  if (!has_verdicts) left_out.emplace_back("detections/match");
  for (Index image = 0; image < images.size() && !has_video_; ++image)
    has_video_ = images.part_of(image).frames.is_video();
  if (!has_video_) left_out.insert(left_out.end(), {"detections/frame", "detections/time"});
  auto spec = result.table_spec("detection", left_out);
  for (auto& column : spec.columns) {
    if (column.units != "pixel") continue;
    column.attributes.emplace_back(
        "convention",
        "x1, y1, x2, y2 in PASCAL's 1-based pixels: the top-left pixel is (1, 1), and both ends are inside");
  }
  table_ = result.add_table(std::move(spec));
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
  if (has_video_) columns.insert(columns.begin() + 1, {Table::values_of(frames), Table::values_of(times)});
  table_.append_values(image, columns);
}

Schema accuracy_schema() {
  return {{"objects", {"classes"}, "true objects that are not marked difficult"},
          {"true_positives", {"classes"}, "detections that are the first on a true object"},
          {"false_positives", {"classes"}, "detections on no true object, or on one already found"},
          {"precision", {"classes"}, "precision of all detections"},
          {"recall", {"classes"}, "recall of all detections"},
          dimension("hit", "true positive, by class, then falling score"),
          {.name = "curve/class",
           .dimensions = {"hit"},
           .long_name = "index into /classes",
           .units = "",
           .indexes = "classes"},
          {"curve/score", {"hit"}, "score of the true positive"},
          {.name = "curve/precision",
           .dimensions = {"hit"},
           .long_name = "precision of the detections down to that score",
           .role = Role::curve,
           .title = "Precision against recall",
           .against = "curve/recall"},
          {"curve/recall", {"hit"}, "recall of the detections down to that score"},
          {.name = "average_precision",
           .dimensions = {"classes"},
           .long_name = "average precision by the VOC 2007 rule",
           .role = Role::curve,
           .title = "Average precision"}};
}

void add_accuracy(engine::Result& result, std::span<const learn::PrecisionRecall> accuracy) {
  using learn::PrecisionRecall;
  const auto add = [&](const char* name, auto figure) {
    std::vector<std::decay_t<std::invoke_result_t<decltype(figure), PrecisionRecall>>> values;
    for (const auto& own : accuracy) values.push_back(std::invoke(figure, own));
    result.add(name, values);
  };
  add("objects", &PrecisionRecall::objects);
  add("true_positives", &PrecisionRecall::true_positives);
  add("false_positives", &PrecisionRecall::false_positives);
  add("precision", &PrecisionRecall::precision);
  add("recall", &PrecisionRecall::recall);
  add("average_precision", &PrecisionRecall::average_precision);

  std::vector<Index> owners;
  std::vector<float> scores;
  std::vector<double> precisions;
  std::vector<double> recalls;
  for (Index owner = 0; owner < std::ssize(accuracy); ++owner) {
    for (Index hit = 0; hit < accuracy[owner].true_positives(); ++hit) {
      owners.push_back(owner);
      scores.push_back(accuracy[owner].hits[hit]);
      precisions.push_back(accuracy[owner].precision_at(hit));
      recalls.push_back(accuracy[owner].recall_at(hit));
    }
  }
  result.add_counting_dimension("hit", std::ssize(owners));
  result.add("curve/class", owners);
  result.add("curve/score", scores);
  result.add("curve/precision", precisions);
  result.add("curve/recall", recalls);
}

}  // namespace tessera::detect
