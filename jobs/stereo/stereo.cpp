#include <fmt/core.h>

#include <cmath>

#include "base/wording.hpp"
#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"
#include "jobs/declaration.hpp"
#include "jobs/presentations.hpp"
#include "jobs/stereo/options.hpp"
#include "jobs/summary_fields.hpp"
#include "stereo/sequence.hpp"

namespace tessera {
namespace {

Schema stereo_schema() {
  using enum SampleType;
  const auto map = [](const char* name, const char* long_name, const char* units, SampleType type,
                      const char* title = "") {
    return Dataset{name, {"frame", "y", "x"}, long_name, units, Role::map, type, title};
  };
  return disparity_schema() +
         Schema{map("valid", "1 where the disparity was measured, 0 where it is filled or missing", "1", uint8),
                map("confidence", "support for the disparity; 0 where it is filled or missing", "percent", uint8),
                map("depth", "distance along the left camera's axis", "m", float32, "Depth, in metres"),
                map("left", "grey level of the rectified left image", "1", uint8),
                map("right", "grey level of the rectified right image", "1", uint8),
                {"bad_percent", {"frame"}, "share of the scored pixels that are bad", "percent"}};
}

/// Reads the images that an option names, of which one serves every frame. Refuses those of another size or number than
/// the maps; `frames` is 0 if it is not known yet.
std::function<Image(Index frame)> frame_images(const char* flag, const Path& path, ImageSize size, Index frames) {
  if (path.empty()) return nullptr;
  const auto files = io::list_frames(path);
  const auto check_size = [size](const Path& file, ImageSize found) {
    if (found == size) return;
    throw InputError(
        fmt::format("{}: is {}, but the disparity map is {}", file.string(), io::to_text(found), io::to_text(size)));
  };
  check_size(files[0], io::read_image_layout(files[0]).size);
  if (frames > 0 && std::ssize(files) != frames && io::names_a_set(path)) {
    throw InputError(
        fmt::format("{} {} has {} images, but there are {} frames", flag, path.string(), files.size(), frames));
  }
  return [files, check_size](Index frame) {
    const Path file = files[files.size() == 1 ? 0 : frame];
    auto image = io::read_image(file);
    check_size(file, image.layout.size);
    return image;
  };
}

stereo::Truth open_truth(const StereoOptions& options, ImageSize size, Index frames) {
  stereo::Truth truth{frame_images("--truth", options.truth, size, frames),
                      frame_images("--mask", options.mask, size, frames), options.truth_scale, options.tolerance};
  if (truth.mask && !truth.disparities) throw InputError("--mask says where to score, so it needs --truth");
  return truth;
}

stereo::Sequence sequence_of(const Recording& recording, int threads) {
  stereo::Sequence sequence{recording.frames(), recording.side().size, recording.decoding_bytes()};
  const auto video = std::ranges::find_if(recording.inputs(), &io::Frames::is_video);
  if (video != recording.inputs().end())
    sequence.is_key_frame = [&index = video->video](Index frame) { return index.frames[frame].is_key; };
  sequence.read_from = [&recording, threads](Index first) -> stereo::ReadPair {
    return [reader = std::make_shared<PairReader>(recording, first, threads)](
               Index frame, Index first_row, auto left, auto right) { reader->read(frame, left, right, first_row); };
  };
  return sequence;
}

/// Collective. Adds the maps that `work` asks for, and returns what writes a batch of them all.
stereo::WriteMaps add_stereo_maps(engine::Result& result, const Recording& recording, const stereo::Work& work) {
  add_frame_dimensions(result, recording, work.size());
  const auto add = [&](const char* name, bool is_wanted = true) {
    return is_wanted ? result.add_frames(result.spec(name)) : engine::WriteFrames();
  };
  const std::array writers = {add("disparity"),
                              add("valid"),
                              add("confidence", work.rates_confidence),
                              add("depth", work.rig.has_value()),
                              add("left", work.keeps_images),
                              add("right", work.keeps_images)};
  return [writers](LineRange rows, const stereo::Maps& maps) {
    const std::array<const void*, 6> values = {maps.disparity.data(), maps.valid.data(), maps.confidence.data(),
                                               maps.depth.data(),     maps.left.data(),  maps.right.data()};
    std::shared_future<void> last;
    for (std::size_t map = 0; map < writers.size(); ++map) {
      if (writers[map]) last = writers[map](rows, values[map]);
    }
    return last;
  };
}

/// Stores what turns a depth into a point.
void report_rig(engine::Result& result, const stereo::Rig& rig, const stereo::Search& search, Json& summary) {
  result.set_attribute("focal_px", rig.focal_px);
  result.set_attribute("centre_x_px", rig.centre_px.x);
  result.set_attribute("centre_y_px", rig.centre_px.y);
  result.set_attribute("baseline_m", rig.baseline_m);
  summary.update({{"rectified", rig.cameras.has_value()}, {"focal_px", rig.focal_px}, {"baseline_m", rig.baseline_m}});
  if (rig.cameras) summary["distortion"] = stereo::distortion_names.at(static_cast<int>(rig.cameras->front().model));
  if (const double parallax = search.last() + rig.disparity_offset_px; parallax > 0)
    summary["min_depth_m"] = rig.focal_px * rig.baseline_m / parallax;
}

void report_winners(const stereo::Tally& tally, const stereo::Search& search, Json& summary) {
  const auto [at_start, at_end, valid] = tally.percents();
  summary.update({{"range_start_percent", at_start}, {"range_end_percent", at_end}, {"valid_percent", valid}});
  // Far scenery belongs at the first disparity, so it takes more winners there to suggest a fault.
  constexpr double max_typical_at_start = 25;
  constexpr double max_typical_at_end = 4;
  constexpr double min_typical_valid = 30;
  auto& warnings = summary["warnings"];
  if (at_start > max_typical_at_start) {
    warnings.push_back(
        fmt::format("{:.0f}% of the winners are at the start of the range, {}; is --min-disparity too high?", at_start,
                    search.first));
  }
  if (at_end > max_typical_at_end) {
    warnings.push_back(
        fmt::format("{:.0f}% of the winners are at the end of the range, {}; near objects may need more --disparities",
                    at_end, search.last()));
  }
  if (valid < min_typical_valid) {
    warnings.push_back(
        fmt::format("only {:.0f}% of the pixels are measured; are the sides swapped, or not rectified?", valid));
  }
}

void report_scores(engine::Result& result, const std::vector<stereo::Score>& scores, Json& summary) {
  stereo::Score total;
  std::vector<double> bad_percents;
  for (const auto& score : scores) {
    total += score;
    bad_percents.push_back(score.bad_percent());
  }
  summary["scored_pixels"] = static_cast<Index>(total.known);
  if (total.known == 0) {
    summary["warnings"].push_back(
        "no pixel is scored: the truth is unknown (0 or infinite) wherever the mask is white (255)");
    return;
  }
  result.add("bad_percent", bad_percents);
  summary.update({{"bad_percent", total.bad_percent()},
                  {"mean_error", total.errors / total.estimated},
                  {"rms_error", std::sqrt(total.squared_errors / total.estimated)}});
}

Json run_stereo(Run& run, const StereoOptions& options) {
  auto& context = run.context;
  auto& matcher = context.kept<stereo::SequenceMatcher>();

  context.timers().begin_stage("open");
  const Recording recording(run.task.inputs, options.layout,
                            [&](const Path& input) { return io::find_frames(input, context.team()); });
  auto request = options.request(recording.side());
  auto& work = request.work;
  auto& search = work.settings.search;
  const auto truth = open_truth(options, work.size(), recording.frames());
  const auto sequence = sequence_of(recording, context.threads());
  Index list_bytes = 0;
  for (const auto& input : recording.inputs()) list_bytes += input.images.memory_bytes();
  const auto lists = context.budget().take(engine::Pool::host, list_bytes, "the names of the frames");
  matcher.check_memory(sequence, work);

  context.timers().begin_stage("survey");
  // The rate is from files to result, so it includes the survey and the last write.
  const Stopwatch matching;
  stereo::Survey survey(context, sequence);
  if (request.equidistant_rig) {
    work.rig = with_prefix(options.calibration,
                           [&] { return survey.rig_whose_rows_match(*work.rig, *request.equidistant_rig); });
  }
  if (request.finds_range) search.count = survey.disparities(work);

  context.timers().begin_stage("match");
  const auto match = [&] {
    return matcher.run(sequence, work, survey, truth, add_stereo_maps(run.result, recording, work));
  };
  auto tally = match();
  const int needed = request.finds_range ? survey.disparities_for_suspects(tally, work) : search.count;
  const bool is_matched_twice = std::exchange(search.count, needed) < needed;
  if (is_matched_twice) {
    run.result.start_over();
    tally = match();
  }

  auto summary = record_frames(run.result, context.team(), recording, tally.skipped);
  if (is_matched_twice) {
    summary["warnings"].push_back(
        fmt::format("a frame between the sampled ones needed a longer range, so all were matched twice; --disparities "
                    "{} saves that",
                    needed));
  }
  if (work.rig) report_rig(run.result, *work.rig, search, summary);
  report_winners(tally, search, summary);
  if (truth.disparities) report_scores(run.result, tally.scores(), summary);
  const double rate = static_cast<double>(recording.frames()) / matching.seconds();
  summary.update({{"width", work.size().columns},
                  {"height", work.size().rows},
                  {"method", stereo::method_names.at(static_cast<int>(work.settings.method))},
                  {"min_disparity", search.first},
                  {"disparities", search.count},
                  {"frames_per_second", rate},
                  {"mde_per_second", rate * static_cast<double>(work.size().pixels() * search.count) / 1e6},
                  {"range_frames", survey.sampled_frames()},
                  {"batch_frames", matcher.batch_frames()}});
  if (work.settings.method == stereo::Method::sgm) summary["strip_rows"] = work.strips().rows();
  return summary;
}

std::string describe_stereo(const Json& summary) {
  const auto count = [&](const char* key) { return summary.at(key).get<Index>(); };
  const auto real = [&](const char* key) { return figure_of(summary, key); };
  auto text = fmt::format(
      "Matched {} of {} of {}x{} pixels by {}, at disparities {} to {} pixels; {:.1f}% of the pixels are measured\n",
      count("frames") - count("failed_items"), counted(count("frames"), "pair"), count("width"), count("height"),
      summary.at("method").get<std::string>(), count("min_disparity"),
      count("min_disparity") + count("disparities") - 1, real("valid_percent"));
  if (const auto sampled = summary.value("range_frames", Index{0}); sampled > 0) {
    text +=
        fmt::format("The range is from a coarse pass over {}; --disparities sets another\n", counted(sampled, "pair"));
  }
  if (summary.contains("baseline_m")) {
    const bool is_fisheye = summary.value("distortion", "") == "equidistant";
    text += fmt::format("Depth from a focal length of {:.1f} pixels and a baseline of {:.4g} m{}{}\n", real("focal_px"),
                        real("baseline_m"), summary.at("rectified").get<bool>() ? ", after rectifying" : "",
                        is_fisheye ? " fisheye images" : "");
  }
  if (summary.contains("min_depth_m")) {
    text += fmt::format("The nearest depth that can be measured is {:.3g} m\n", real("min_depth_m"));
  }
  if (summary.contains("bad_percent")) {
    text +=
        fmt::format("Against the truth: {:.2f}% of {} pixels are bad; mean error {:.3f} pixels, RMS {:.3f} pixels\n",
                    real("bad_percent"), count("scored_pixels"), real("mean_error"), real("rms_error"));
  }
  return text + fmt::format("{:.1f} frames a second, {:.0f} million disparity evaluations a second\n",
                            real("frames_per_second"), real("mde_per_second"));
}

std::vector<Path> stereo_files(const Task& task, const StereoOptions& options) {
  auto files = recording_files(task.inputs);
  std::ranges::move(options.calibration_files(), std::back_inserter(files));
  std::ranges::move(recording_files({options.truth, options.mask}), std::back_inserter(files));
  return files;
}

void check_stereo(const Task& task, const StereoOptions& options) {
  const Recording recording(task.inputs, options.layout, io::peek_at_frames);
  open_truth(options, options.request(recording.side()).work.size(), recording.frames());
}

}  // namespace

Job stereo_job() {
  return declare<StereoOptions>({
      .name = "stereo",
      .group = "Stereo",
      .help = "Find the disparity and depth of stereo pairs: images, folders or patterns of frames, or videos",
      .input_names = {"LEFT", "RIGHT"},
      .optional_inputs = 1,
      .figures = {"bad_percent", "mean_error", "rms_error", "valid_percent", "range_start_percent", "range_end_percent",
                  "frames_per_second", "mde_per_second", "frames", "disparities", "seconds.survey", "seconds.match"},
      .schema = stereo_schema,
      .presentation = stereo_presentation,
      .files_read = stereo_files,
      .check = check_stereo,
      .run = run_stereo,
      .describe = describe_stereo,
  });
}

}  // namespace tessera
