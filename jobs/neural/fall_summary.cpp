#include "jobs/neural/fall_summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/text.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {

std::string describe_events(const Json& summary) {
  const auto count = [&](const char* key) { return summary.at(key).get<Index>(); };
  auto text =
      fmt::format("{} events in {} windows of {} recordings\n", count("events"), count("windows"), count("recordings"));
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
