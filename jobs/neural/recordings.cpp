#include "jobs/neural/recordings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/text.hpp"
#include "team/team.hpp"

namespace tessera {

Parameter stride_parameter() {
  return {.name = "stride",
          .kind = Parameter::Kind::integer,
          .fallback = usual_stride,
          .help = "Samples at 100 Hz from one window to the next",
          .least = 1,
          .most = nn::most_samples};
}

std::vector<Parameter> with_recording_parameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(),
             {{.name = "rate",
               .kind = real,
               .help = "Samples a second. Default: from the time column, or 200 for SisFall",
               .least = io::least_rate,
               .most = io::most_rate},
              {.name = "columns",
               .kind = texts,
               .help = "The columns of x, y and z, by heading or by number from 1. Default: as the headings say"},
              {.name = "units_per_g",
               .kind = real,
               .help = "What 1 g reads as. Default: as the headings say, 256 for SisFall, else 1",
               .least = 1e-9,
               .most = 1e12},
              {.name = "time_column", .kind = text, .help = "The column of times, if its heading does not say so"},
              {.name = "label_column", .kind = text, .help = "The column of labels, if its heading does not say so"}});
  return own;
}

std::vector<std::string> listed(const Parameters& parameters, const std::string& name) {
  std::vector<std::string> words;
  for (const auto& typed : parameters.find<std::vector<std::string>>(name).value_or(words)) {
    for (const auto word : split(typed, ',')) words.emplace_back(trim(word));
  }
  std::erase(words, "");
  return words;
}

io::RecordingOptions recording_options(const Parameters& parameters) {
  const auto columns = listed(parameters, "columns");
  if (!columns.empty() && std::ssize(columns) != nn::axes)
    throw InputError(fmt::format("--columns: takes x, y and z, not {} columns", columns.size()));
  return {parameters.find<double>("rate"), parameters.find<double>("units_per_g"), columns,
          parameters.find<std::string>("time_column"), parameters.find<std::string>("label_column")};
}

RecordingReader::RecordingReader(std::vector<io::RecordingSource> sources, const Parameters& parameters, int threads,
                                 Timers& timers)
    : sources_(std::move(sources)),
      options_(recording_options(parameters)),
      timers_(timers),
      notes_(sources_.size()),
      workers_(threads) {}

nn::Recording RecordingReader::read_one(Index number) {
  const Timers::Busy busy(timers_, Activity::read);
  const auto& source = sources_[number];
  auto& notes = notes_[number];
  try {
    auto file = io::read_recording(source.path, source.labels, options_);
    auto recording =
        with_prefix(source.path, [&] { return nn::resample(file.times, file.step, file.accelerations, file.labels); });
    notes = {std::nullopt, std::move(file.warnings), stamp_of(source.path).bytes};
    if (const double typical = nn::typical_acceleration(recording); typical < 0.5 || typical > 2) {
      notes.warnings.push_back(
          fmt::format("{}: its typical acceleration is {:.3g} g, where gravity alone gives 1; is --units-per-g right?",
                      source.path.string(), typical));
    }
    return recording;
  } catch (const InputError& error) {
    notes.error = error.what();
    return {};
  }
}

std::vector<nn::Recording> RecordingReader::read(std::span<const Index> numbers) {
  std::vector<nn::Recording> recordings(numbers.size());
  std::vector<std::shared_future<void>> reads;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    reads.push_back(workers_.post([&, i] { recordings[i] = read_one(numbers[i]); }));
  for (const auto& read : reads) read.wait();
  for (const auto& read : reads) read.get();
  return recordings;
}

bool RecordingReader::is_skipped(Index number) const { return notes_[number].error.has_value(); }

void RecordingReader::refuse_if_all_skipped() const {
  if (std::ranges::all_of(notes_, [](const Notes& notes) { return notes.error.has_value(); }))
    throw InputError(*notes_.front().error);
}

Json RecordingReader::record(io::ResultFile& file, Team& team) const {
  constexpr std::size_t most_warnings = 20;
  auto own = Json::array();
  Index bytes = 0;
  for (std::size_t i = 0; i < notes_.size(); ++i) {
    bytes += notes_[i].bytes;
    if (notes_[i].error) own.push_back({i, true, *notes_[i].error});
    for (const auto& warning : notes_[i].warnings) own.push_back({i, false, warning});
  }
  team.sum(std::span(&bytes, 1));
  std::multimap<Index, Json> all;
  for (const auto& text : team.gather(to_text(own))) {
    for (const auto& note : Json::parse(text)) all.emplace(note[0].get<Index>(), note);
  }
  std::vector<Index> skipped;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  for (const auto& [number, note] : all) {
    const bool is_error = note[1];
    warnings.push_back((is_error ? "skipped " : "") + note[2].get<std::string>());
    if (!is_error) continue;
    skipped.push_back(number);
    reasons.push_back(note[2]);
  }
  if (skipped.size() == sources_.size()) throw InputError(reasons.front());
  if (warnings.size() > most_warnings) {
    warnings[most_warnings] = fmt::format("and {} more warnings", warnings.size() - most_warnings);
    warnings.resize(most_warnings + 1);
  }

  std::vector<std::string> names;
  for (const auto& source : sources_) names.push_back(source.path);
  file.add_names("recordings", names, "path of the recording");
  if (!skipped.empty()) {
    const auto skip = file.add_counting_dimension("skip", std::ssize(skipped), "recording that was skipped");
    file.add({"skipped/recording", {skip}, "index into /recordings", ""}, skipped);
    file.add({"skipped/reason", {skip}, "why the recording was skipped", ""}, reasons);
  }
  return {
      {"recordings", names.size()}, {"failed_items", skipped.size()}, {"input_bytes", bytes}, {"warnings", warnings}};
}

std::vector<std::vector<Index>> deal_recordings(std::span<const io::RecordingSource> sources, Index group_bytes,
                                                Team& team) {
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

Json tally_fields(const nn::FallTally& tally) {
  Json fields;
  for (const auto label : {nn::background, nn::alert, nn::fall}) {
    const auto& row = tally.confusion[label];
    fields["confusion"].push_back(std::vector<Index>(row.begin(), row.end()));
    fields["recall"][lower_case(nn::label_names[label])] = row[label] / std::reduce(row.begin(), row.end());
  }
  fields.update({{"falls", std::llround(tally.falls)},
                 {"falls_caught", std::llround(tally.falls_caught)},
                 {"caught_share", tally.falls_caught / tally.falls},
                 {"false_events", std::llround(tally.false_events)},
                 {"false_events_per_recording", tally.false_events / tally.recordings},
                 {"false_alarms_per_hour", tally.false_events / tally.seconds * 3600}});
  return fields;
}

std::vector<std::string> tally_figures(const std::string& prefix) {
  std::vector<std::string> names;
  for (const char* name : {"recall.bkg", "recall.alert", "recall.fall", "falls_caught", "caught_share", "false_events",
                           "false_events_per_recording", "false_alarms_per_hour"})
    names.push_back(prefix + name);
  return names;
}

std::string describe_tally(const Json& fields) {
  const auto number = [](const Json& value) { return value.is_number() ? value.get<double>() : NAN; };
  auto text = fmt::format("{:<16}{:>8}{:>9}\n", "Windows seen as", fmt::join(nn::label_names, ""), "recall");
  for (const auto label : {nn::background, nn::alert, nn::fall}) {
    text += fmt::format("  {:<14}{:>8}{:>9.3f}\n", nn::label_names[label],
                        fmt::join(fields.at("confusion")[label].get<std::vector<Index>>(), ""),
                        number(fields.at("recall").at(lower_case(nn::label_names[label]))));
  }
  return text + fmt::format("Caught {} of {} falls, with {} false alarms ({:.3g} a recording, {:.3g} an hour)\n",
                            number(fields.at("falls_caught")), number(fields.at("falls")),
                            number(fields.at("false_events")), number(fields.at("false_events_per_recording")),
                            number(fields.at("false_alarms_per_hour")));
}

}  // namespace tessera
