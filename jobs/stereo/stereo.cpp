#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "jobs/old_runner.hpp"
#include "jobs/stereo/datasets.hpp"
#include "jobs/stereo/request.hpp"
#include "jobs/stereo/summary.hpp"
#include "jobs/stereo/survey.hpp"
#include "jobs/summary_fields.hpp"
#include "stereo/sequence.hpp"

namespace tessera {
namespace {

void check_headers(const Task& task) {
  const Recording recording(task, io::peek_at_frames);
  const auto work = stereo_request(task.parameters, recording.side()).work;
  const StereoTruth truth(task.parameters, work.size(), recording.frames());
}

std::vector<Path> stereo_files(const Task& task) {
  auto files = recording_files(task, {});
  std::ranges::move(calibration_files(task.parameters), std::back_inserter(files));
  std::ranges::move(recording_files({{}, {}, task.parameters, {}}, {"truth", "mask"}), std::back_inserter(files));
  return files;
}

/// Collective. Adds the maps that `work` asks for, and returns what writes a batch of them all.
stereo::SequenceMatcher::WriteMaps add_maps(engine::Result& file, const Recording& recording,
                                            const stereo::Work& work) {
  const auto dimensions = add_frame_dimensions(file, recording, work.size());
  const auto add = [&](bool is_wanted, const ArraySpec& spec, SampleType type) {
    return is_wanted ? file.add_frames(spec, type) : engine::WriteFrames();
  };
  const std::array writers = {
      add(true, disparity_spec(dimensions), SampleType::float32),
      add(true, {"valid", dimensions, "1 where the disparity was measured, 0 where it is filled or missing"},
          SampleType::uint8),
      add(work.rates_confidence,
          {"confidence", dimensions, "support for the disparity; 0 where it is filled or missing", "percent"},
          SampleType::uint8),
      add(work.rig.has_value(), {"depth", dimensions, "distance along the left camera's axis", "m"},
          SampleType::float32),
      add(work.keeps_images, {"left", dimensions, "grey level of the rectified left image"}, SampleType::uint8),
      add(work.keeps_images, {"right", dimensions, "grey level of the rectified right image"}, SampleType::uint8)};
  return [writers](LineRange frames, const stereo::Maps& maps) {
    const std::array<const void*, 6> values = {maps.disparity, maps.valid, maps.confidence,
                                               maps.depth,     maps.left,  maps.right};
    std::shared_future<void> last;
    for (std::size_t map = 0; map < writers.size(); ++map) {
      if (writers[map]) last = writers[map](frames, values[map]);
    }
    return last;
  };
}

/// What turns a depth into a point.
void add_camera(engine::Result& file, const stereo::Rig& rig) {
  file.set_attribute("focal_px", rig.focal_px);
  file.set_attribute("centre_x_px", rig.centre_px.x);
  file.set_attribute("centre_y_px", rig.centre_px.y);
  file.set_attribute("baseline_m", rig.baseline_m);
}

Json describe_work(const Task& task, const stereo::Work& work, std::vector<std::string>& warnings) {
  Json fields = {{"width", work.size().columns},
                 {"height", work.size().rows},
                 {"method", task.parameters.get<std::string>("method")},
                 {"min_disparity", work.settings.search.least},
                 {"disparities", work.settings.search.count}};
  if (work.settings.method == stereo::Method::sgm)
    fields["strip_rows"] = stereo::Strips(work.size(), work.settings).rows();
  if (!work.rig) return fields;
  fields.update(
      {{"rectified", work.rectifies()}, {"focal_px", work.rig->focal_px}, {"baseline_m", work.rig->baseline_m}});
  if (work.rectifies()) {
    fields["distortion"] = stereo::distortion_names.at(static_cast<int>(work.rig->cameras->front().model));
  }
  const auto& search = work.settings.search;
  if (const double parallax = search.least + search.count - 1 + work.rig->disparity_offset_px; parallax > 0) {
    fields["min_depth_m"] = work.rig->focal_px * work.rig->baseline_m / parallax;
  }
  constexpr double longest_usual_baseline_m = 3;
  if (work.rig->baseline_m > longest_usual_baseline_m) {
    warnings.push_back(
        fmt::format("the baseline is {:.4g} m; if the calibration is not in metres, give --calibration-unit",
                    work.rig->baseline_m));
  }
  return fields;
}

class StereoRunner : public Runner {
 public:
  explicit StereoRunner(Team& team) : team_(team), writer_(team, "stereo") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    const Stopwatch running;
    std::optional<Retry> retry;
    const auto attempt = [&] {
      return writer_.write(
          task, [&](engine::Result& file, Timers& timers) { return match(task, retry, file, timers, progress); });
    };
    try {
      return attempt();
    } catch (const Error& error) {
      if (!retry || error.what() != range_too_short) throw;
    }
    retry->lost_seconds = running.seconds();
    return attempt();
  }

 private:
  /// A frame between the sampled ones needed a longer range. One range serves all frames, so all are matched again.
  struct Retry {
    int disparities;
    Index sampled_frames;
    double lost_seconds = 0;
  };
  static constexpr std::string_view range_too_short = "the range was too short";

  /// Sets `retry` and throws, on all ranks, if the range that it found proves too short.
  Json match(const Task& task, std::optional<Retry>& retry, engine::Result& file, Timers& timers, Progress& progress) {
    timers.begin_stage("startup");
    if (!matcher_) matcher_.emplace(team_);

    timers.begin_stage("open");
    const Recording recording(task, [&](const Path& input) { return io::find_frames(input, team_); });
    auto request = stereo_request(task.parameters, recording.side());
    auto& work = request.work;
    const StereoTruth truth(task.parameters, work.size(), recording.frames());
    const Index memory_bytes = team_.memory_budget_bytes(task.parameters);

    timers.begin_stage("survey");
    // The rate is from files to result, so it includes the survey and the last write.
    const Stopwatch matching;
    StereoSurvey survey(team_, recording, memory_bytes);
    if (request.equidistant_rig) {
      work.rig = with_prefix(task.parameters.get<std::string>("calibration"),
                             [&] { return survey.rig_whose_rows_match(*work.rig, *request.equidistant_rig); });
    }
    const auto own_frames = matcher_->share_of(recording.frames());
    int& disparities = work.settings.search.count;
    if (request.finds_range) {
      disparities = retry ? retry->disparities : survey.disparities(work, matcher_->device(), own_frames, progress);
    }

    timers.begin_stage("match");
    matcher_->open({.work = work,
                    .frames = recording.frames(),
                    .decoding_bytes = recording.decoding_bytes(),
                    .memory_bytes = memory_bytes - survey.kept_bytes(),
                    .device_bytes = task.parameters.find<Index>("gpu_memory").value_or(0)});
    PairReader reader(recording, own_frames.first, team_.placement().threads);
    const auto write = add_maps(file, recording, work);
    if (work.rig) add_camera(file, *work.rig);

    engine::SkippedItems skipped;
    StereoTally tally(work, truth, skipped, recording.frames());
    std::shared_future<void> last_write;
    matcher_->run(
        [&](Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right) {
          return survey.take(frame, left, right) || skipped.attempt(frame, [&] { reader.read(frame, left, right); });
        },
        [&](LineRange frames, const stereo::Maps& maps) {
          tally.add_maps(frames, maps);
          return last_write = write(frames, maps);
        },
        timers, progress);
    last_write.wait();

    std::vector<std::string> warnings;
    if (retry) {
      warnings.push_back(
          fmt::format("a frame between the sampled ones needed a longer range, so all were matched "
                      "twice; --disparities {} saves that",
                      disparities));
    } else if (request.finds_range) {
      const auto at_range_end = tally.frames_at_range_end(team_);
      const int needed = survey.disparities_for_suspects(at_range_end, tally.frames_least_measured(team_), work,
                                                         matcher_->device(), own_frames, progress);
      if (needed > disparities) retry = {needed, survey.sampled_frames()};
      if (retry) throw SystemError(std::string(range_too_short));
    }

    auto summary = record_frames(file, team_, recording, skipped);
    summary.update(describe_work(task, work, warnings));
    summary.update(tally.conclude(team_, file, warnings));
    const double rate =
        static_cast<double>(recording.frames()) / (matching.seconds() + (retry ? retry->lost_seconds : 0));
    summary.update(
        {{"frames_per_second", rate},
         {"mde_per_second", rate * static_cast<double>(work.size().pixels() * work.settings.search.count) / 1e6},
         {"range_frames", retry ? retry->sampled_frames : survey.sampled_frames()},
         {"batch_frames", matcher_->batch_frames()}});
    summary.update(machine_fields(matcher_->device(), team_));
    add_warnings(summary, warnings);
    return summary;
  }

  Team& team_;
  std::optional<stereo::SequenceMatcher> matcher_;
  io::ResultWriter writer_;
};

}  // namespace

Job stereo_job() {
  return {
      .name = "stereo",
      .help = "Find the disparity and depth of stereo pairs: images, folders or patterns of frames, or videos",
      .input_names = {"LEFT", "RIGHT"},
      .optional_inputs = 1,
      .parameters = stereo_parameters(),
      .figures = {"bad_percent", "mean_error", "rms_error", "valid_percent", "range_start_percent", "range_end_percent",
                  "frames_per_second", "mde_per_second", "frames", "disparities", "seconds.survey", "seconds.match"},
      .files_read = stereo_files,
      .files_written = [](const Task& task) { return std::vector{task.output}; },
      .check = check_headers,
      .make_runner = [](Team& team) { return std::make_unique<StereoRunner>(team); },
      .describe = describe_stereo};
}

}  // namespace tessera
