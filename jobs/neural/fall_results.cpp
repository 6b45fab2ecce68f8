#include "jobs/neural/fall_results.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "base/wording.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {
namespace {

engine::Table add_window_table(engine::Result& result) {
  result.add("classes", std::vector<std::string>(nn::label_names.begin(), nn::label_names.end()));
  return result.add_table(result.table_spec("window"));
}

std::vector<double> starts_of(const nn::Findings& findings) {
  std::vector<double> starts;
  for (const auto& window : findings.windows)
    starts.push_back(static_cast<double>(window.start) / nn::samples_per_second);
  return starts;
}

}  // namespace

Schema falls_schema(bool has_windows_first) {
  const auto recording = [](const char* name, const char* rows) {
    return Dataset{name, {rows}, "index into /recordings", "", Role::none, SampleType::int64, "", "recordings"};
  };
  const auto time = [](const char* name, const char* rows) {
    return Dataset{name, {rows}, "from the first sample", "s", Role::none, SampleType::float64};
  };
  const Schema windows = {table_rows("window", "window of a recording", "windows"),
                          recording("windows/recording", "window"),
                          time("windows/start", "window"),
                          {"windows/probability", {"window", "classes"}, "probability of each class"}};
  const Schema events = {table_rows("event", "fall that was found", "events"),
                         recording("events/recording", "event"),
                         time("events/start", "event"),
                         time("events/end", "event"),
                         {"events/probability", {"event"}, "greatest probability of FALL among its windows"}};
  return Schema{dimension("recordings", "path of the recording"), dimension("classes", "name of the class")} +
         (has_windows_first ? windows + events : events + windows);
}

FallTables::FallTables(engine::Result& result)
    : windows_(add_window_table(result)), events_(result.add_table(result.table_spec("event"))) {}

void FallTables::hold(Index recording, const nn::Findings& findings, const Path& scratch_folder) {
  if (!held_ || held_->recording != recording) held_.emplace(Held{recording, File::scratch(scratch_folder)});
  const auto starts = starts_of(findings);
  const auto& file = held_->file;
  file.write(file.size(), std::as_bytes(std::span(starts)));
  file.write(file.size(), std::as_bytes(std::span(findings.probabilities)));
  held_->windows.push_back(starts.size());
}

void FallTables::add_windows(Index recording, const std::vector<double>& starts,
                             const std::vector<float>& probabilities) {
  windows_.append(recording, std::vector(starts.size(), recording), starts, probabilities);
  counts_[0] += std::ssize(starts);
}

void FallTables::add_held(const Held& held) {
  Index offset = 0;
  const auto read = [&](std::span<std::byte> bytes) {
    held.file.read(offset, bytes);
    offset += std::ssize(bytes);
  };
  for (const auto count : held.windows) {
    std::vector<double> starts(count);
    std::vector<float> probabilities(count * nn::label_names.size());
    read(std::as_writable_bytes(std::span(starts)));
    read(std::as_writable_bytes(std::span(probabilities)));
    add_windows(held.recording, starts, probabilities);
  }
}

void FallTables::add(Index recording, const nn::Findings& findings) {
  if (held_ && held_->recording == recording) add_held(*held_);
  held_.reset();
  add_windows(recording, starts_of(findings), findings.probabilities);
  for (const auto& event : findings.events) {
    events_.append(recording, std::array{recording}, std::array{event.start}, std::array{event.end},
                   std::array{event.probability});
  }
  counts_[1] += std::ssize(findings.events);
  counts_[2] += findings.dismissed_events;
}

Json FallTables::totals(Team& team) const {
  auto counts = counts_;
  team.sum(std::span<Index>(counts));
  return {{"windows", counts[0]}, {"events", counts[1]}, {"dismissed_events", counts[2]}};
}

std::string describe_events(const Json& summary) {
  const auto count = [&](const char* key) { return summary.at(key).get<Index>(); };
  auto text = fmt::format("{} in {} of {}\n", counted(count("events"), "event"), counted(count("windows"), "window"),
                          counted(count("recordings"), "recording"));
  if (const auto dismissed = summary.value("dismissed_events", Index{0}); dismissed > 0)
    text += fmt::format("{} more dismissed, for want of an impact, a change of posture or stillness\n", dismissed);
  return text;
}

void warn_of_frame(nn::Frame frame, Json& summary) {
  if (frame == nn::Frame::wearer) return;
  summary["warnings"].push_back(
      "this model is right only if the sensor is worn as it was in training; one from falls-train's default --frame "
      "takes any orientation");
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
  auto text = fmt::format("{:<16}{:>8}{:>9}\n", "Windows seen as", fmt::join(nn::label_names, ""), "recall");
  for (const auto label : {nn::background, nn::alert, nn::fall}) {
    text += fmt::format("  {:<14}{:>8}{:>9.3f}\n", nn::label_names[label],
                        fmt::join(fields.at("confusion").at(label).get<std::vector<Index>>(), ""),
                        figure_of(fields.at("recall"), lower_case(nn::label_names[label])));
  }
  return text + fmt::format("Caught {} of {} falls, with {} false alarms ({:.3g} a recording, {:.3g} an hour)\n",
                            figure_of(fields, "falls_caught"), figure_of(fields, "falls"),
                            figure_of(fields, "false_events"), figure_of(fields, "false_events_per_recording"),
                            figure_of(fields, "false_alarms_per_hour"));
}

}  // namespace tessera
