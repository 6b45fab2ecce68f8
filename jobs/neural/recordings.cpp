#include "jobs/neural/recordings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/recordings/gravity.hpp"

namespace tessera {
namespace {

/// While it is read, a text takes a few times its size.
Index bytes_to_read(const io::RecordingSource& source) { return 4 * std::max<Index>(0, stamp_of(source.path).bytes); }

}  // namespace

void declare_event_rule(Fields& fields, nn::EventRule& rule) {
  fields.add("stride", rule.stride, "Samples at 100 Hz from one window to the next",
             {.min = 1, .max = nn::max_samples});
  fields.add("threshold", rule.threshold, "Minimum probability of FALL for a window to join an event",
             {.min = 0, .max = 1});
  fields.add("posture_change", rule.posture_change_degrees,
             "Minimum degrees between the postures before and after such a window. 0: let the network alone decide",
             {.min = 0, .max = 180});
  fields.add("stillness", rule.stillness_g,
             "Maximum movement, in g as a root mean square, from one to two seconds after such a window",
             {.min = 0, .max = 1000});
  fields.add("impact", rule.impact_m_s, "Minimum speed, in m/s, that the impact in such a window takes away",
             {.min = 0, .max = 1000});
}

void declare_reading(Fields& fields, io::RecordingOptions& options) {
  fields.add("rate", options.rate, "Samples a second. Default: from the time column, or 200 for SisFall",
             {.min = io::min_rate, .max = io::max_rate});
  fields.add("columns", options.columns,
             "The columns of x, y and z, by heading or by number from 1. Default: as the headings say",
             {.splits_at_commas = true});
  fields.add("units_per_g", options.units_per_g,
             "What 1 g reads as. Default: as the headings say, 256 for SisFall, else as gravity shows",
             {.min = 1e-9, .max = 1e12});
  fields.add("time_column", options.time_column, "The column of times, if its heading does not say so");
  fields.add("label_column", options.label_column, "The column of labels, if its heading does not say so");
}

void check_reading(const io::RecordingOptions& options) {
  if (!options.columns.empty() && std::ssize(options.columns) != nn::axes)
    throw InputError(fmt::format("--columns: takes x, y and z, not {} columns", options.columns.size()));
}

RecordingReader::RecordingReader(engine::Context& context, std::vector<io::RecordingSource> found,
                                 const io::RecordingOptions& options)
    : sources(std::move(found)),
      context_(context),
      options_(options),
      list_memory_(context.budget().take(engine::Pool::host, 1024 * std::ssize(sources),
                                         fmt::format("the names of {} recordings", sources.size()))) {
  check_reading(options);
}

void RecordingReader::check_gravity(Index number, const io::RecordingFile& file) {
  // Under a second of movement says little about gravity.
  if (file.times.back() < 1 || (file.gravity && io::is_one_g(*file.gravity))) return;
  const auto path = sources[number].path.string();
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
  skipped_.warn(number, fmt::format("{}: has {}, where no fall can be found: {}", sources[number].path.string(),
                                    gaps.size() == 1 ? "a gap" : "gaps", fmt::join(named, ", ")));
}

void RecordingReader::resample(Index number, Item& item) {
  const auto& file = *item.file;
  item.recording = with_prefix(sources[number].path,
                               [&] { return nn::resample(file.times, file.step, file.accelerations, file.labels); });
  bytes_ += stamp_of(sources[number].path).bytes;
  for (const auto& warning : file.warnings) skipped_.warn(number, warning);
  name_gaps(number, item.recording);
  item.file.reset();
}

RecordingReader::Item RecordingReader::read(Index number, Index max_bytes) {
  const auto& source = sources[number];
  Item item{.file = io::read_recording(source.path, source.labels, options_)};
  check_gravity(number, *item.file);
  // Past the limit, `resample` has the better advice.
  if (const double samples = item.file->times.back() * nn::samples_per_second; samples <= nn::max_samples)
    item.bytes = bytes_per_sample * std::llround(samples);
  if (item.bytes > max_bytes) {
    throw InputError(fmt::format("{}: needs {}, but --memory leaves {}; give more, or split the recording",
                                 source.path.string(), format_bytes(static_cast<double>(item.bytes)),
                                 format_bytes(static_cast<double>(max_bytes))));
  }
  // Gaps are filled, so a few rows may span more samples than the reader has room for. Those wait for their batch.
  if (item.bytes <= bytes_to_read(source)) resample(number, item);
  return item;
}

void RecordingReader::stream(engine::Load limits,
                             const std::function<void(std::span<const Index>, std::vector<nn::Recording>&)>& stage) {
  auto& team = context_.team();
  std::vector<engine::Group> groups;
  for (std::size_t i = 0; team.is_first() && i < sources.size(); ++i)
    groups.push_back({.cost = bytes_to_read(sources[i])});
  const Index max_bytes = context_.budget().left(engine::Pool::host);
  const engine::Source<Item> source{.reading = {.label = "recordings",
                                                .own = engine::deal(team, groups),
                                                .skipped = &skipped_,
                                                .name = [&](Index number) { return sources[number].path.string(); },
                                                .bytes = [&](Index number) { return bytes_to_read(sources[number]); }},
                                    .read = [&](Index number) { return read(number, max_bytes); },
                                    .load =
                                        [](const Item& item) {
                                          return engine::Load{1, item.bytes};
                                        }};
  engine::stream(context_, source, limits, [&](engine::Batch<Item>& batch) {
    std::vector<Index> numbers;
    std::vector<nn::Recording> recordings;
    for (auto& [number, item] : batch) {
      if (item.file && !skipped_.attempt(number, [this, number = number, &item = item] { resample(number, item); }))
        continue;
      numbers.push_back(number);
      recordings.push_back(std::move(item.recording));
    }
    stage(numbers, recordings);
  });
}

Json RecordingReader::record(engine::Result& result) {
  std::vector<std::string> paths;
  for (const auto& source : sources) paths.push_back(source.path);
  auto summary = skipped_.record(result, context_.team(), {"recordings", "recording"}, paths);
  std::array<Index, 3> sums = {bytes_, gaps_, gap_samples_};
  context_.team().sum(std::span<Index>(sums));
  summary.update({{"input_bytes", sums[0]},
                  {"gaps", sums[1]},
                  {"gap_seconds", static_cast<double>(sums[2]) / nn::samples_per_second}});
  return summary;
}

}  // namespace tessera
