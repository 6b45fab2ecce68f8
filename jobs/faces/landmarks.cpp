#include <fmt/core.h>

#include <numeric>

#include "base/wording.hpp"
#include "faces/analyser.hpp"
#include "io/faces/box_table.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/model_file.hpp"
#include "jobs/declaration.hpp"
#include "jobs/faces/options.hpp"
#include "jobs/image_source.hpp"
#include "jobs/live_video.hpp"
#include "jobs/named_files.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"
#include "team/gather.hpp"

namespace tessera::landmarks {
namespace {

Schema landmarks_schema() {
  using enum SampleType;
  return {dimension("images", "path of the image"),
          dimension("side", "side of a box"),
          dimension("point", "landmark"),
          dimension("xy", "axis of the image"),
          dimension("parameter", "parameter of a shape"),
          dimension("angle", "angle of the head"),
          dimension("classes", "expression"),
          table_rows("face", "face, by image, then frame, then track", "faces"),
          {"faces/image", {"face"}, "index into /images", "", Role::none, int64, "", "images"},
          {"faces/frame", {"face"}, "frame of the video; 0 in a single image", "", Role::none, int64},
          {"faces/track", {"face"}, "number of the face in its video or image", "", Role::none, int32},
          {"faces/box", {"face", "side"}, "box about the landmarks", "pixel", Role::boxes},
          {"faces/confidence", {"face"}, "probability that the fit is a good one"},
          {"landmarks", {"face", "point", "xy"}, "landmarks", "pixel"},
          {"point_confidence", {"face", "point"}, "the patch expert's probability at the landmark"},
          {"shape",
           {"face", "parameter"},
           "parameters of the shape model; angles in radians, modes in standard deviations"},
          {"pose", {"face", "angle"}, "head pose", "degree"},
          {"expression", {"face", "classes"}, "probability of the expression"},
          {"faces/error", {"face"}, "mean distance from the true points, over that between the outer eye corners"}};
}

/// A task's images, and what the user says about them.
struct Inputs {
  const LandmarksOptions& options;
  io::ImageSet set;
  std::optional<io::BoxTable> table{};

  [[nodiscard]] bool is_tracked(Index item) const { return options.sequence || set.part_of(item).frames.is_video(); }
  [[nodiscard]] Index frame_of(Index item) const { return is_tracked(item) ? item - set.part_of(item).first : 0; }

  /// For a frame, those of its video's first.
  [[nodiscard]] std::optional<std::vector<faces::Box>> boxes_of(Index item) const {
    return table ? std::optional(table->boxes_of(set.file(item - frame_of(item)))) : std::nullopt;
  }

  [[nodiscard]] std::optional<faces::Points> truth_of(Index item) const {
    if (!options.truth || set.part_of(item).frames.is_video()) return std::nullopt;
    const auto path = io::pts_beside(set.file(item));
    return path.empty() ? std::nullopt : std::optional(io::read_pts(path));
  }

  /// Collective. What is tracked stays on one rank.
  [[nodiscard]] std::vector<Index> deal(Team& team) const {
    std::vector<engine::Group> groups;
    for (Index item = 0; item < set.size(); item += groups.back().items) {
      const Index items = is_tracked(item) ? set.part_of(item).frames.count() : 1;
      groups.push_back({items, items});
    }
    return engine::deal(team, groups);
  }

  /// Collective. Reads all boxes and truths once, since a fault in one ends the task instead of skipping an image.
  [[nodiscard]] std::vector<std::string> check(Team& team, const std::vector<Index>& own) const {
    std::array<Index, 2> lacking{};
    for (const Index item : own) {
      if (table && frame_of(item) == 0 && boxes_of(item)->empty()) ++lacking[0];
      if (options.truth && !truth_of(item)) ++lacking[1];
    }
    team.sum(std::span<Index>(lacking));
    std::vector<std::string> warnings;
    if (lacking[0] > 0)
      warnings.push_back(
          fmt::format("{} no row in --boxes, and so no faces", counted(lacking[0], "input has", "inputs have")));
    if (lacking[1] > 0)
      warnings.push_back(
          fmt::format("{} no .pts file, and so no error", counted(lacking[1], "image has", "images have")));
    return warnings;
  }
};

/// The rows of one rank, and their errors where the truth is known.
class FaceTable {
 public:
  FaceTable(engine::Result& result, const Inputs& inputs, const faces::Analyser& analyser)
      : inputs_(inputs), has_pose_(analyser.model.shape.has_depth), classes_(analyser.expressions.classes) {
    using Names = std::vector<std::string>;
    result.add("side", Names{"x0", "y0", "x1", "y1"});
    result.add_counting_dimension("point", faces::point_count);
    result.add("xy", Names{"x", "y"});
    result.add("parameter", io::shape_parameter_names());
    Names left_out;
    has_pose_ ? result.add("angle", Names{"pitch", "yaw", "roll"}) : left_out.push_back("pose");
    classes_.empty() ? left_out.push_back("expression") : result.add("classes", classes_);
    if (!inputs.options.truth) left_out.emplace_back("faces/error");
    auto spec = result.table_spec("face", left_out);
    for (auto& column : spec.columns) {
      if (column.units == "pixel") column.attributes = {{"convention", "the centre of the top-left pixel is (0, 0)"}};
      if (column.name == "pose")
        column.attributes = {{"convention", "positive: nose up; nose to the image's right; clockwise in the image"}};
    }
    table_ = result.add_table(std::move(spec));
  }

  void append(Index item, const faces::Shot& shot, const std::optional<faces::Points>& truth) {
    const std::vector<Index> images(shot.faces.size(), inputs_.set.file_number(item));
    const std::vector<Index> frames(shot.faces.size(), inputs_.frame_of(item));
    std::vector<std::int32_t> tracks;
    std::array<std::vector<float>, 6> columns;
    auto& [boxes, confidences, points, point_confidences, shapes, poses] = columns;
    for (const auto& [face, track] : shot.faces) {
      const auto [x0, y0, x1, y1] = box_of(face.points);
      tracks.push_back(track);
      boxes.insert(boxes.end(), {x0, y0, x1, y1});
      confidences.push_back(face.confidence);
      for (const auto [x, y] : face.points) points.insert(points.end(), {x, y});
      point_confidences.insert(point_confidences.end(), face.point_confidences.begin(), face.point_confidences.end());
      shapes.insert(shapes.end(), face.shape.values, face.shape.values + faces::parameter_count);
      std::ranges::copy(pose_in_degrees(face.shape), std::back_inserter(poses));
    }
    std::vector<float> errors(shot.faces.size(), NAN);
    if (truth) {
      // A face in a given box is measured however far it has strayed.
      errors = errors_against(*truth, shot.faces, inputs_.table ? 0 : 0.3);
      std::ranges::copy_if(errors, std::back_inserter(errors_), [](float error) { return !std::isnan(error); });
      ++truths_;
    }
    using engine::Table;
    std::vector values{Table::values_of(images), Table::values_of(frames), Table::values_of(tracks)};
    for (const auto& column : std::span(columns).first(has_pose_ ? 6 : 5)) values.push_back(Table::values_of(column));
    if (!classes_.empty()) values.push_back(Table::values_of(shot.expressions));
    if (inputs_.options.truth) values.push_back(Table::values_of(errors));
    table_->append_values(item, values);
    faces_ += std::ssize(shot.faces);
  }

  /// Collective. The summary's counts and errors.
  Json finish(Team& team) const {
    std::array counts{faces_, truths_};
    team.sum(std::span<Index>(counts));
    if (!inputs_.options.truth) return {{"faces", counts[0]}};
    auto errors = gather_values(team, errors_);
    std::ranges::sort(errors);
    const auto count = std::ssize(errors);
    return {{"faces", counts[0]},
            {"true_faces", counts[1]},
            {"missed_faces", counts[1] - count},
            {"mean_error", std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(count)},
            {"median_error", count == 0 ? NAN : (errors[(count - 1) / 2] + errors[count / 2]) / 2}};
  }

 private:
  const Inputs& inputs_;
  bool has_pose_;
  const std::vector<std::string>& classes_;
  std::optional<engine::Table> table_;
  Index faces_ = 0;
  Index truths_ = 0;
  std::vector<float> errors_;
};

/// Models that the last task read are not read again.
faces::Analyser& analyser_for(engine::Context& context, const LandmarksOptions& options) {
  struct Kept {
    FileVersions files;
    std::optional<faces::Analyser> analyser;
  };
  auto& kept = context.kept<Kept>();
  const auto face = required_model(options.model);
  const auto expression = one_result(options.expressions, "--expressions");
  if (auto files = versions_of({face, expression}); files != kept.files) {
    kept.files.clear();
    auto model = io::read_face_model(face);
    auto expressions = expression.empty() ? faces::ExpressionModel{} : io::read_expression_model(expression, model);
    kept.analyser.emplace(context, std::move(model), std::move(expressions), options.settings);
    kept.files = std::move(files);
  }
  if (!context.kept<LiveVideo>().continues) kept.analyser->restart(options.settings);
  kept.analyser->fit_seconds = 0;
  return *kept.analyser;
}

Json run_landmarks(Run& run, const LandmarksOptions& options) {
  auto& context = run.context;
  auto& team = context.team();
  Inputs inputs{options, {run.task.inputs, team}};
  const auto list_memory = draw_list(context.budget(), inputs.set);
  if (!options.boxes.empty()) inputs.table.emplace(options.boxes);
  ImageSource images(inputs.set, inputs.deal(team));
  const auto warnings = inputs.check(team, images.own);
  auto& analyser = analyser_for(context, options);
  const auto fitting_memory = analyser.fitter().take_memory(context.budget());
  if (!inputs.table || std::ranges::any_of(images.own, [&](Index item) { return inputs.is_tracked(item); }))
    analyser.finder();
  FaceTable table(run.result, inputs, analyser);

  context.timers().begin_stage("fit");
  const Stopwatch running;
  using Item = std::pair<faces::Shot, std::optional<faces::Points>>;
  auto source = images.prepared("fit", [&](Index item, const Image& image) {
    const auto video = inputs.is_tracked(item) ? std::optional(item - inputs.frame_of(item)) : std::nullopt;
    return Item{{faces::to_grey_image(image), inputs.boxes_of(item), video}, inputs.truth_of(item)};
  });
  source.reading.readers = std::min(context.threads(), 16);
  // Images wait until their faces fill a batch, which a frame ends.
  const Index batch_faces = inputs.table ? analyser.fitter().best_batch() : Index{4} * context.threads();
  source.load = [&](const Item& item) {
    const auto& shot = item.first;
    return engine::Load{shot.video   ? batch_faces
                        : shot.boxes ? std::ssize(*shot.boxes)
                                     : 1,
                        shot.image.size.pixels() + bytes_of<Item>(1)};
  };
  const auto attempt = [&](Index item, const std::function<void()>& work) {
    images.skipped.attempt(item, [&] { with_prefix(inputs.set.name(item), work); });
  };
  engine::stream(context, source, {batch_faces, 256 * mebibyte}, [&](engine::Batch<Item>& batch) {
    std::vector<faces::Shot> shots;
    for (auto& numbered : batch) {
      auto& shot = shots.emplace_back(std::move(numbered.item.first));
      attempt(numbered.number, [&] { analyser.propose(shot); });
    }
    const auto analyse = [&](std::size_t first, std::size_t end) {
      analyser.analyse(std::span(shots).subspan(first, end - first));
      for (auto i = first; i < end; ++i) {
        if (!images.skipped.is_skipped(batch[i].number)) table.append(batch[i].number, shots[i], batch[i].item.second);
      }
    };
    const auto stills = shots.size() - (shots.back().video ? 1 : 0);
    if (stills > 0) analyse(0, stills);
    if (stills < shots.size()) attempt(batch.back().number, [&] { analyse(stills, stills + 1); });
  });
  std::array seconds{running.seconds(), analyser.fit_seconds};
  team.max(std::span<double>(seconds));

  context.timers().begin_stage("finish");
  auto summary = images.record(run.result, team, Videos::whole);
  add_warnings(summary, warnings);
  summary.update(table.finish(team));
  summary["faces_per_second"] = summary["faces"].get<double>() / seconds[0];
  summary["fits_per_second"] = summary["faces"].get<double>() / seconds[1];
  summary["method"] = options.settings.method == faces::Method::rlms ? "rlms" : "drmf";
  return summary;
}

std::vector<Path> landmarks_files(const Task& task, const LandmarksOptions& options) {
  auto files = io::image_set_files(task.inputs);
  for (std::size_t i = 0, images = files.size(); options.truth && i < images; ++i)
    files.push_back(io::pts_beside(files[i]));
  files.insert(files.end(),
               {required_model(options.model), options.boxes, one_result(options.expressions, "--expressions")});
  std::erase(files, Path());
  return files;
}

std::string describe_landmarks(const Json& summary) {
  auto text =
      fmt::format("{} in {}, {} faces a second on {}\n", counted(summary.at("faces").get<Index>(), "face"),
                  counted(summary.at("images").get<Index>() - failed_items(summary), "image", "images or frames"),
                  figure_text(summary, "faces_per_second", 0), summary.at("device").get<std::string>());
  if (!summary.contains("true_faces")) return text;
  text += fmt::format("Missed {} of {}", summary.at("missed_faces").get<Index>(),
                      counted(summary.at("true_faces").get<Index>(), "true face"));
  if (!summary.at("mean_error").is_number()) return text + "\n";
  return text + fmt::format("; the others' error is {}% of the distance between the outer eye corners (median {}%)\n",
                            figure_text(summary, "mean_error", 2, 100), figure_text(summary, "median_error", 2, 100));
}

}  // namespace
}  // namespace tessera::landmarks

namespace tessera {

Job landmarks_job() {
  return declare<LandmarksOptions>({
      .name = "landmarks",
      .group = "Faces",
      .help = "Find and track faces in images or videos: 66 landmarks, head pose and expression",
      .input_names = {"INPUT"},
      .last_input_repeats = true,
      .figures = {"faces", "mean_error", "median_error", "missed_faces", "faces_per_second", "fits_per_second",
                  "seconds.fit"},
      .schema = landmarks::landmarks_schema,
      .presentation = landmarks_presentation,
      .files_read = landmarks::landmarks_files,
      .check = [](const Task&, const LandmarksOptions& options) { File::open_input(required_model(options.model)); },
      .run = landmarks::run_landmarks,
      .describe = landmarks::describe_landmarks,
  });
}

}  // namespace tessera
