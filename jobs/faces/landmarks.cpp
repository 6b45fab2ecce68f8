#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include "io/faces/box_table.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/model_file.hpp"
#include "jobs/faces/pipeline.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/named_files.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera::landmarks {
namespace {

/// One rank's share of a task's images, and what the user says about them.
class Inputs {
 public:
  /// Collective. Reads all boxes and truths once, since a fault in one ends the task instead of skipping an image.
  Inputs(const Task& task, Team& team)
      : images_(task.inputs, team),
        is_sequence_(task.parameters.get<bool>("sequence")),
        has_truth_(task.parameters.get<bool>("truth")) {
    if (const auto path = file_in(task, "boxes"); !path.empty()) table_.emplace(path);
    std::array<Index, 2> lacking{};
    for (Index item = 0, dealt = -1; item < images_.size(); ++item) {
      const bool is_new = frame_of(item) == 0;
      if (is_new) ++dealt;
      if (dealt % team.size() != team.rank()) continue;
      own_.push_back(item);
      if (is_new && table_ && boxes_of(item)->empty()) ++lacking[0];
      if (has_truth_ && !truth_of(item)) ++lacking[1];
    }
    team.sum(std::span<Index>(lacking));
    if (lacking[0] > 0)
      warnings_.push_back(fmt::format("{} input(s) have no row in --boxes, and so no faces", lacking[0]));
    if (lacking[1] > 0) warnings_.push_back(fmt::format("{} image(s) have no .pts file, and so no error", lacking[1]));
  }

  [[nodiscard]] const io::ImageSet& images() const { return images_; }
  /// A video stays on one rank.
  [[nodiscard]] const std::vector<Index>& own() const { return own_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  [[nodiscard]] bool is_tracked(Index item) const { return is_sequence_ || images_.part_of(item).frames.is_video(); }
  [[nodiscard]] Index frame_of(Index item) const { return is_tracked(item) ? item - images_.part_of(item).first : 0; }

  /// For a frame, those of its video's first.
  [[nodiscard]] std::optional<std::vector<faces::Box>> boxes_of(Index item) const {
    if (!table_) return std::nullopt;
    return table_->boxes_of(images_.file(item - frame_of(item)));
  }

  [[nodiscard]] std::optional<faces::Points> truth_of(Index item) const {
    if (!has_truth_ || images_.part_of(item).frames.is_video()) return std::nullopt;
    const auto path = io::pts_beside(images_.file(item));
    return path.empty() ? std::nullopt : std::optional(io::read_pts(path));
  }

 private:
  io::ImageSet images_;
  bool is_sequence_;
  bool has_truth_;
  std::optional<io::BoxTable> table_;
  std::vector<Index> own_;
  std::vector<std::string> warnings_;
};

class LandmarksRunner : public Runner {
 public:
  explicit LandmarksRunner(Team& team) : team_(team), writer_(team, "landmarks") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) { return fit(task, file, timers, progress); });
  }

 private:
  /// Files that the last task read are not read again.
  void load_models(const Task& task) {
    const auto face = model_path(task);
    const auto expression = result_in(task, "expressions");
    auto versions = versions_of({face, expression});
    if (versions == read_files_) return;
    read_files_.clear();
    models_.face = io::read_face_model(face);
    models_.expression =
        expression.empty() ? faces::ExpressionModel{} : io::read_expression_model(expression, models_.face);
    if (!device_) device_.emplace(team_.placement());
    models_.fitter.emplace(*device_, models_.face);
    read_files_ = std::move(versions);
  }

  Json fit(const Task& task, engine::Result& file, Timers& timers, Progress& progress) {
    const auto& parameters = task.parameters;
    timers.begin_stage("startup");
    const Index memory_bytes = team_.memory_budget_bytes(parameters);
    const Inputs inputs(task, team_);
    load_models(task);
    // A face in a given box is judged however far it has strayed.
    FaceTable table(file, {models_.face.shape.has_depth, parameters.get<bool>("truth"), models_.expression.classes},
                    file_in(task, "boxes").empty() ? 0.3 : 0);
    Pipeline pipeline(*device_, models_, parameters, memory_bytes, table);

    timers.begin_stage("fit");
    const Stopwatch running;
    const auto prepare = [&](Index item, const Image& image) {
      Sighting sighting{item, inputs.images().file_number(item), inputs.frame_of(item), faces::to_grey_image(image),
                        inputs.truth_of(item)};
      return [&, item, sighting = std::move(sighting), boxes = inputs.boxes_of(item)]() mutable {
        if (!inputs.is_tracked(item)) return pipeline.add_image(std::move(sighting), boxes);
        pipeline.add_frame(std::move(sighting), item - inputs.frame_of(item), boxes);
      };
    };
    const ImageStream stream{team_, timers, progress, "fit", std::min(device_->threads(), 16), memory_bytes / 4};
    const auto report = stream_images(inputs.images(), inputs.own(), stream, prepare);
    pipeline.flush();
    timers.add(Activity::compute, pipeline.seconds());
    std::array seconds{running.seconds(), pipeline.seconds()};
    team_.max(std::span<double>(seconds));

    timers.begin_stage("finish");
    auto summary = record_images(file, inputs.images(), report, Listing::by_file);
    add_warnings(summary, inputs.warnings());
    summary.update(table.finish(team_));
    summary["faces_per_second"] = summary["faces"].get<double>() / seconds[0];
    summary["fits_per_second"] = summary["faces"].get<double>() / seconds[1];
    summary["method"] = parameters.get<std::string>("method");
    summary.update(machine_fields(*device_, team_));
    return summary;
  }

  Team& team_;
  std::optional<engine::Device> device_;
  FileVersions read_files_;
  Models models_;
  io::ResultWriter writer_;
};

std::vector<Parameter> parameters() {
  using enum Parameter::Kind;
  return with_common_parameters({
      {.name = "model", .kind = text, .help = "The result of landmarks-train", .takes_file = true},
      {.name = "method",
       .kind = word,
       .default_value = "drmf",
       .help = "Regression on the response maps, or regularised mean shift",
       .words = {"drmf", "rlms"}},
      {.name = "boxes",
       .kind = text,
       .help = "A CSV file of starting boxes, instead of detection: name,box_x0,box_y0,box_x1,box_y1",
       .takes_file = true},
      {.name = "expressions",
       .kind = text,
       .help = "The result of expression-train; adds /expression",
       .takes_file = true},
      {.name = "truth", .kind = flag, .help = "Read the .pts files beside the images, and report the error"},
      {.name = "min_face",
       .kind = real,
       .default_value = std::to_string(faces::min_face_px),
       .help = "Smallest face that is detected, in pixels. Twice the size takes a quarter of the time",
       .min = faces::min_face_px,
       .max = max_image_side},
      {.name = "min_confidence",
       .kind = real,
       .default_value = "0.5",
       .help = "A detected face needs this confidence, and a tracked one half of it",
       .min = 0,
       .max = 1},
      {.name = "sequence", .kind = flag, .help = "The images are the frames of one video"},
      {.name = "detect_every",
       .kind = integer,
       .default_value = "10",
       .help = "Frames between searches for new faces, while none is lost",
       .min = 1},
      {.name = "no_smoothing", .kind = flag, .help = "Store each frame's own fit"},
  });
}

std::vector<Path> files_read(const Task& task) {
  auto files = io::image_set_files(task.inputs);
  for (std::size_t i = 0, images = files.size(); task.parameters.get<bool>("truth") && i < images; ++i)
    files.push_back(io::pts_beside(files[i]));
  files.insert(files.end(), {model_path(task), file_in(task, "boxes"), result_in(task, "expressions")});
  std::erase(files, Path());
  return files;
}

std::string describe_landmarks(const Json& summary) {
  auto text = fmt::format("{} face(s) in {} image(s) or frame(s), {} faces a second on {}\n",
                          summary.at("faces").get<Index>(), summary.at("images").get<Index>() - failed_items(summary),
                          figure_text(summary, "faces_per_second", 0), summary.at("device").get<std::string>());
  if (!summary.contains("true_faces")) return text;
  text += fmt::format("{} of {} true face(s) were missed", summary.at("missed_faces").get<Index>(),
                      summary.at("true_faces").get<Index>());
  if (!summary.at("mean_error").is_number()) return text + "\n";
  return text + fmt::format("; the others' error is {:.2f}% (median {:.2f}%)\n",
                            100 * summary.at("mean_error").get<double>(),
                            100 * summary.at("median_error").get<double>());
}

}  // namespace
}  // namespace tessera::landmarks

namespace tessera {

Job landmarks_job() {
  Job job;
  job.name = "landmarks";
  job.help = "Find and track faces in images or videos: 66 landmarks, head pose and expression";
  job.input_names = {"INPUT"};
  job.last_input_repeats = true;
  job.parameters = landmarks::parameters();
  job.figures = {"faces",           "mean_error", "median_error", "missed_faces", "faces_per_second",
                 "fits_per_second", "seconds.fit"};
  job.files_read = landmarks::files_read;
  job.files_written = [](const Task& task) { return std::vector{task.output}; };
  job.check = [](const Task& task) { File::open_input(model_path(task)); };
  job.make_runner = [](Team& team) { return std::make_unique<landmarks::LandmarksRunner>(team); };
  job.describe = landmarks::describe_landmarks;
  return job;
}

}  // namespace tessera
