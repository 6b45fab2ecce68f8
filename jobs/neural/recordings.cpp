#include "jobs/neural/recordings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/recordings/gravity.hpp"
#include "io/recordings/text_pieces.hpp"
#include "nn/resampler.hpp"

namespace tessera {
namespace {

/// While it is read, a piece of text takes a few times its size.
Index bytes_to_read(const io::RecordingSource& source) {
  return 4 * std::clamp<Index>(stamp_of(source.path).bytes, 0, io::TextPieces::max_piece_bytes);
}

/// The gaps of one recording, whose excerpts come in order.
class GapAccount {
 public:
  void add(const nn::Recording& excerpt) {
    for (const auto& gap : nn::find_gaps(excerpt)) {
      samples += gap.samples;
      if (!named_.empty() && named_.back().start + named_.back().samples == gap.start) {
        named_.back().samples += gap.samples;
        continue;
      }
      keep_longest();
      named_.push_back(gap);
      ++count;
    }
  }

  std::string describe() {
    keep_longest();
    const auto seconds = [](Index count) { return static_cast<double>(count) / nn::samples_per_second; };
    std::vector<std::string> parts;
    for (const auto& gap : named_)
      parts.push_back(fmt::format("{:.2f} s from {:.2f} s", seconds(gap.samples), seconds(gap.start)));
    if (count > max_named)
      parts.push_back(fmt::format("and {} more, {:.2f} s in all", count - max_named, seconds(samples)));
    return fmt::format("has {}, where no fall can be found: {}", count == 1 ? "a gap" : "gaps", fmt::join(parts, ", "));
  }

  Index count = 0;
  Index samples = 0;

 private:
  static constexpr Index max_named = 3;

  void keep_longest() {
    std::ranges::stable_sort(named_, std::greater{}, &nn::Gap::samples);
    if (std::ssize(named_) > max_named) named_.pop_back();
  }

  std::vector<nn::Gap> named_;  ///< the longest, and then the latest
};

}  // namespace

/// A file that is being read and resampled.
class RecordingReader::OpenRecording {
 public:
  OpenRecording(RecordingReader& reader, Index number)
      : reader_(reader),
        number_(number),
        pieces_(reader.sources[number].path, reader.sources[number].labels, reader.options_) {}

  /// Appends samples until `recording` has `count`. Returns whether more follow.
  bool extend(nn::Recording& recording, Index count) {
    while (!resampler_ || (resampler_->is_used_up() && !pieces_.is_done()) ||
           (!resampler_->is_used_up() && recording.samples() < count)) {
      if (!resampler_ || resampler_->is_used_up()) read_piece();
      resampler_->extend(recording, count);
    }
    return !resampler_->is_used_up();
  }

  std::vector<std::string> warnings;  ///< which count only if the whole can be read

 private:
  void read_piece() {
    const auto piece = pieces_.next();
    if (!resampler_) {
      if (const auto doubt = reader_.check_gravity(number_, piece)) warnings.push_back(*doubt);
      resampler_.emplace(piece.step);
    }
    with_prefix(reader_.sources[number_].path,
                [&] { resampler_->add(piece.times, piece.accelerations, piece.labels, pieces_.is_done()); });
    warnings.insert(warnings.end(), piece.warnings.begin(), piece.warnings.end());
  }

  RecordingReader& reader_;
  Index number_;
  io::RecordingPieces pieces_;
  std::optional<nn::Resampler> resampler_;
};

struct RecordingReader::Item {
  nn::Recording recording{};
  std::shared_ptr<OpenRecording> rest{};  ///< none once all is read
  GapAccount gaps{};
};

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

std::optional<std::string> RecordingReader::check_gravity(Index number, const io::RecordingFile& file) const {
  // Under a second of movement says little about gravity.
  if (file.times.back() < 1 || (file.gravity && io::is_one_g(*file.gravity))) return std::nullopt;
  const auto path = sources[number].path.string();
  const auto found = file.gravity ? fmt::format("{}: its gravity reads as {:.3g} g, not 1", path, *file.gravity)
                                  : path + ": holds no steady gravity, by which falls are told";
  if (options_.units_per_g) return found + "; is --units-per-g right?";
  throw InputError(found + "; name columns that include gravity with --columns, or give --units-per-g");
}

void RecordingReader::finish(Index number, Item& item) {
  for (const auto& warning : item.rest->warnings) skipped_.warn(number, warning);
  item.rest.reset();
  bytes_ += stamp_of(sources[number].path).bytes;
  item.gaps.add(item.recording);
  gaps_ += item.gaps.count;
  gap_samples_ += item.gaps.samples;
  if (item.gaps.count > 0) skipped_.warn(number, sources[number].path.string() + ": " + item.gaps.describe());
}

RecordingReader::Item RecordingReader::read(Index number, Index max_samples) {
  Item item{.rest = std::make_shared<OpenRecording>(*this, number)};
  // Gaps are filled, so a few rows may span more samples than the reader has room for. Those wait for their batch.
  const Index room = std::min(max_samples, bytes_to_read(sources[number]) / bytes_per_sample);
  if (!item.rest->extend(item.recording, room)) finish(number, item);
  return item;
}

bool RecordingReader::read_rest(Index number, Item& item, Index max_samples, const std::function<void()>& on_excerpt) {
  auto& recording = item.recording;
  for (bool has_more = true; has_more;) {
    context_.stop().throw_if_set();
    has_more = false;
    const bool is_good = skipped_.attempt(number, [&] {
      has_more = item.rest->extend(recording, max_samples);
      if (!has_more || window_) return;
      throw InputError(fmt::format("{}: needs more than the {} that --memory leaves; give more, or split the recording",
                                   sources[number].path.string(),
                                   format_bytes(static_cast<double>(max_samples * bytes_per_sample))));
    });
    if (!is_good) return false;
    if (!has_more) break;
    recording.own_end = recording.first_sample + recording.samples() - window_.value_or(0) - nn::samples_after_window;
    item.gaps.add(recording);
    on_excerpt();
    recording.move_on(nn::samples_before_window);
  }
  finish(number, item);
  return true;
}

void RecordingReader::stream(engine::Load limits, const Stage& stage) {
  auto& team = context_.team();
  std::vector<engine::Group> groups;
  for (std::size_t i = 0; team.is_first() && i < sources.size(); ++i)
    groups.push_back({.cost = stamp_of(sources[i].path).bytes});
  Index max_samples = context_.budget().left(engine::Pool::host) / bytes_per_sample;
  if (window_) {
    constexpr Index excerpt_samples = Index{1} << 18;
    const Index overlap = nn::samples_before_window + *window_ + nn::samples_after_window;
    max_samples = std::clamp(max_samples / 4, 2 * overlap, excerpt_samples);
  }
  const engine::Source<Item> source{.reading = {.label = "recordings",
                                                .own = engine::deal(team, groups),
                                                .skipped = &skipped_,
                                                .name = [&](Index number) { return sources[number].path.string(); },
                                                .bytes = [&](Index number) { return bytes_to_read(sources[number]); }},
                                    .read = [&](Index number) { return read(number, max_samples); },
                                    .load =
                                        [&](const Item& item) {
                                          return engine::Load{1, item.rest
                                                                     ? 4 * io::TextPieces::max_piece_bytes
                                                                     : bytes_per_sample * item.recording.samples()};
                                        }};
  engine::stream(context_, source, limits, [&](engine::Batch<Item>& batch) {
    std::vector<Index> numbers;
    std::vector<nn::Recording> recordings;
    for (auto& numbered : batch) {
      auto& item = numbered.item;
      const auto run_excerpt = [&] {
        numbers.push_back(numbered.number);
        recordings.push_back(item.recording);
        stage(numbers, recordings);
        numbers.clear();
        recordings.clear();
      };
      if (item.rest && !read_rest(numbered.number, item, max_samples, run_excerpt)) continue;
      numbers.push_back(numbered.number);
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
