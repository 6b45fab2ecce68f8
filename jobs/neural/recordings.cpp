#include "jobs/neural/recordings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include <algorithm>
#include "base/parallel.hpp"
#include "io/recordings/gravity.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

/// While it is read, a text takes a few times its size.
constexpr Index bytes_per_text_byte = 4;
/// A sample is kept in its recording, in the signal of a batch, and on the device.
constexpr Index bytes_per_sample = 48;

}  // namespace

std::vector<Parameter> with_event_parameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(),
             {{.name = "stride",
               .kind = integer,
               .default_value = "25",
               .help = "Samples at 100 Hz from one window to the next",
               .min = 1,
               .max = nn::max_samples},
              {.name = "threshold",
               .kind = real,
               .default_value = "0.9",
               .help = "Least probability of FALL for a window to join an event",
               .min = 0,
               .max = 1},
              {.name = "posture_change",
               .kind = real,
               .default_value = "30",
               .help = "Least degrees between the postures before and after such a window. 0: let the network "
                       "alone decide",
               .min = 0,
               .max = 180},
              {.name = "stillness",
               .kind = real,
               .default_value = "0.4",
               .help = "Most movement, in g as a root mean square, from one to two seconds after such a window",
               .min = 0,
               .max = 1000},
              {.name = "impact",
               .kind = real,
               .default_value = "1",
               .help = "Least speed, in m/s, that the impact in such a window takes away",
               .min = 0,
               .max = 1000}});
  return own;
}

nn::EventRule event_rule(const Parameters& parameters) {
  return {parameters.get<Index>("stride"), parameters.get<double>("threshold"),
          parameters.get<double>("posture_change"), parameters.get<double>("stillness"),
          parameters.get<double>("impact")};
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
               .help = "What 1 g reads as. Default: as the headings say, 256 for SisFall, else as gravity shows",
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

void RecordingReader::check_gravity(Index number, const io::RecordingFile& file) {
  // Under a second of movement says little about gravity.
  if (file.times.back() < 1 || (file.gravity && io::is_one_g(*file.gravity))) return;
  const auto path = sources_[number].path.string();
  const auto found = file.gravity ? fmt::format("{}: its gravity reads as {:.3g} g, not 1", path, *file.gravity)
                                  : path + ": holds no steady gravity, by which falls are told";
  if (options_.units_per_g) return skipped_.warn(number, found + "; is --units-per-g right?");
  throw InputError(found + "; name columns that include gravity with --columns, or give --units-per-g");
}

void RecordingReader::name_gaps(Index number, const nn::Recording& recording) {
  constexpr std::size_t max_named = 3;
  auto gaps = nn::find_gaps(recording);
  if (gaps.empty()) return;
  Index missing = 0;
  for (const auto& gap : gaps) missing += gap.samples;
  gaps_ += std::ssize(gaps);
  gap_samples_ += missing;
  const auto seconds = [](Index samples) { return static_cast<double>(samples) / nn::samples_per_second; };
  std::ranges::stable_sort(gaps, std::greater{}, &nn::Gap::samples);
  std::vector<std::string> named;
  for (const auto& gap : std::span(gaps).first(std::min(gaps.size(), max_named)))
    named.push_back(fmt::format("{:.2f} s from {:.2f} s", seconds(gap.samples), seconds(gap.start)));
  if (gaps.size() > max_named)
    named.push_back(fmt::format("and {} more, {:.2f} s in all", gaps.size() - max_named, seconds(missing)));
  skipped_.warn(number, fmt::format("{}: has {}, where no fall can be found: {}", sources_[number].path.string(),
                                    gaps.size() == 1 ? "a gap" : "gaps", fmt::join(named, ", ")));
}

nn::Recording RecordingReader::read_one(Index number) {
  const Timers::Busy busy(timers_, Activity::read);
  const auto& source = sources_[number];
  try {
    const Index text_bytes = stamp_of(source.path).bytes;
    check_memory(source.path, bytes_per_text_byte * text_bytes);
    auto file = io::read_recording(source.path, source.labels, options_);
    check_gravity(number, file);
    // Gaps are filled, so a few rows may span many samples. Past the limit, `resample` has the better advice.
    if (const double samples = file.times.back() * nn::samples_per_second; samples <= nn::max_samples)
      check_memory(source.path, bytes_per_sample * std::llround(samples));
    auto recording =
        with_prefix(source.path, [&] { return nn::resample(file.times, file.step, file.accelerations, file.labels); });
    bytes_ += text_bytes;
    for (const auto& warning : file.warnings) skipped_.warn(number, warning);
    name_gaps(number, recording);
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
    alone.poll_stop();
    for (auto& recording : read(numbers)) bytes += bytes_per_sample * all.emplace_back(std::move(recording)).samples();
    if (bytes <= memory_bytes_) continue;
    throw InputError(fmt::format("training on {} recordings needs about --memory {}M", sources_.size(),
                                 divide_up(bytes / std::ssize(all) * std::ssize(sources_), mebibyte)));
  }
  return all;
}

Json RecordingReader::record(engine::Result& file, Team& team) {
  std::vector<std::string> paths;
  for (const auto& source : sources_) paths.push_back(source.path);
  auto summary = skipped_.record(file, team, {"recordings", "recording"}, paths);
  std::array<Index, 3> sums = {bytes_, gaps_, gap_samples_};
  team.sum(std::span<Index>(sums));
  summary.update({{"input_bytes", sums[0]},
                  {"gaps", sums[1]},
                  {"gap_seconds", static_cast<double>(sums[2]) / nn::samples_per_second}});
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

}  // namespace tessera
