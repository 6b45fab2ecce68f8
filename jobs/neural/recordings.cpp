#include "jobs/neural/recordings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include <algorithm>
#include "base/parallel.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

/// While it is read, a text takes a few times its size.
constexpr Index bytes_per_text_byte = 4;
/// A sample is kept in its recording, in the signal of a batch, and on the device.
constexpr Index bytes_per_sample = 48;

}  // namespace

Parameter stride_parameter() {
  return {.name = "stride",
          .kind = Parameter::Kind::integer,
          .default_value = default_stride,
          .help = "Samples at 100 Hz from one window to the next",
          .min = 1,
          .max = nn::max_samples};
}

std::vector<Parameter> with_recording_parameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(),
             {{.name = "rate",
               .kind = real,
               .help = "Samples a second. Default: from the time column, or 200 for SisFall",
               .min = io::min_rate,
               .max = io::max_rate},
              {.name = "columns",
               .kind = texts,
               .help = "The columns of x, y and z, by heading or by number from 1. Default: as the headings say"},
              {.name = "units_per_g",
               .kind = real,
               .help = "What 1 g reads as. Default: as the headings say, 256 for SisFall, else 1",
               .min = 1e-9,
               .max = 1e12},
              {.name = "time_column", .kind = text, .help = "The column of times, if its heading does not say so"},
              {.name = "label_column", .kind = text, .help = "The column of labels, if its heading does not say so"}});
  return own;
}

io::RecordingOptions recording_options(const Parameters& parameters) {
  const auto columns = parameters.listed("columns");
  if (!columns.empty() && std::ssize(columns) != nn::axes)
    throw InputError(fmt::format("--columns: takes x, y and z, not {} columns", columns.size()));
  return {parameters.find<double>("rate"), parameters.find<double>("units_per_g"), columns,
          parameters.find<std::string>("time_column"), parameters.find<std::string>("label_column")};
}

RecordingReader::RecordingReader(std::vector<io::RecordingSource> sources, const Parameters& parameters, int threads,
                                 Index memory_bytes, Timers& timers)
    : sources_(std::move(sources)),
      options_(recording_options(parameters)),
      memory_bytes_(memory_bytes),
      timers_(timers),
      workers_(threads) {}

void RecordingReader::check_memory(const Path& path, Index needed_bytes) const {
  if (needed_bytes <= memory_bytes_) return;
  throw InputError(fmt::format("{}: needs --memory {}M; give that, or split the recording", path.string(),
                               divide_up(needed_bytes, mebibyte)));
}

nn::Recording RecordingReader::read_one(Index number) {
  const Timers::Busy busy(timers_, Activity::read);
  const auto& source = sources_[number];
  try {
    const Index text_bytes = stamp_of(source.path).bytes;
    check_memory(source.path, bytes_per_text_byte * text_bytes);
    auto file = io::read_recording(source.path, source.labels, options_);
    // Gaps are filled, so a few rows may span many samples. Past the limit, `resample` has the better advice.
    if (const double samples = file.times.back() * nn::samples_per_second; samples <= nn::max_samples)
      check_memory(source.path, bytes_per_sample * std::llround(samples));
    auto recording =
        with_prefix(source.path, [&] { return nn::resample(file.times, file.step, file.accelerations, file.labels); });
    bytes_ += text_bytes;
    for (const auto& warning : file.warnings) skipped_.warn(number, warning);
    if (const double typical = nn::typical_acceleration(recording); typical < 0.5 || typical > 2) {
      skipped_.warn(
          number,
          fmt::format("{}: its typical acceleration is {:.3g} g, where gravity alone gives 1; is --units-per-g right?",
                      source.path.string(), typical));
    }
    return recording;
  } catch (const InputError& error) {
    skipped_.skip(number, error.what());
    return {};
  }
}

std::vector<nn::Recording> RecordingReader::read(std::span<const Index> numbers) {
  std::vector<nn::Recording> recordings(numbers.size());
  run_each(workers_, std::ssize(numbers), [&](Index i) { recordings[i] = read_one(numbers[i]); });
  return recordings;
}

std::vector<nn::Recording> RecordingReader::read_all(Team& alone) {
  std::vector<nn::Recording> all;
  Index bytes = 0;
  for (const auto& numbers : deal_recordings(sources_, memory_bytes_, alone)) {
    alone.checkpoint();
    for (auto& recording : read(numbers)) bytes += bytes_per_sample * all.emplace_back(std::move(recording)).samples();
    if (bytes <= memory_bytes_) continue;
    throw InputError(fmt::format("training on {} recordings needs about --memory {}M", sources_.size(),
                                 divide_up(bytes / std::ssize(all) * std::ssize(sources_), mebibyte)));
  }
  return all;
}

Json RecordingReader::record(io::ResultFile& file, Team& team) {
  std::vector<std::string> paths;
  for (const auto& source : sources_) paths.push_back(source.path);
  auto summary = skipped_.record(file, team, {"recordings", "recording"}, paths);
  Index bytes = bytes_;
  team.sum(std::span(&bytes, 1));
  summary["input_bytes"] = bytes;
  return summary;
}

std::vector<std::vector<Index>> deal_recordings(std::span<const io::RecordingSource> sources, Index memory_bytes,
                                                Team& team) {
  const Index group_bytes = std::clamp<Index>(memory_bytes / 2 / bytes_per_text_byte, 1, 256 * mebibyte);
  std::vector<std::vector<Index>> groups;
  Index bytes = 0;
  for (Index number = 0; number < std::ssize(sources); ++number) {
    if (groups.empty() || (number % team.size() == 0 && bytes >= group_bytes * team.size())) {
      groups.emplace_back();
      bytes = 0;
    }
    bytes += stamp_of(sources[number].path).bytes;
    if (number % team.size() == team.rank()) groups.back().push_back(number);
  }
  // A file that is still growing has another size for each rank.
  Index count = std::ssize(groups);
  team.max(std::span(&count, 1));
  groups.resize(count);
  return groups;
}

io::Table add_window_table(io::ResultFile& file) {
  const auto classes = file.add_names("classes", {nn::label_names.begin(), nn::label_names.end()}, "name of the class");
  return file.add_table({"window",
                         "window of a recording",
                         {{"windows/recording", SampleType::int64, "index into /recordings"},
                          {"windows/start", SampleType::float64, "from the first sample", "s"},
                          {"windows/probability", SampleType::float32, "probability of each class", "1", {classes}}}});
}

void append_windows(io::Table& table, Index recording, const nn::Findings& findings) {
  std::vector<double> starts;
  for (const auto& window : findings.windows)
    starts.push_back(static_cast<double>(window.start) / nn::samples_per_second);
  table.append(recording, std::vector(starts.size(), recording), starts, findings.probabilities);
}

}  // namespace tessera
