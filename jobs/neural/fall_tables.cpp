#include "jobs/neural/fall_tables.hpp"

#include <nlohmann/json.hpp>

#include "team/team.hpp"

namespace tessera {
namespace {

engine::Table add_window_table(engine::Result& file) {
  const auto classes = file.add_names("classes", {nn::label_names.begin(), nn::label_names.end()}, "name of the class");
  return file.add_table({"window",
                         "window of a recording",
                         {{"windows/recording", SampleType::int64, "index into /recordings"},
                          {"windows/start", SampleType::float64, "from the first sample", "s"},
                          {"windows/probability", SampleType::float32, "probability of each class", "1", {classes}}}});
}

}  // namespace

FallTables::FallTables(engine::Result& file)
    : windows_(add_window_table(file)),
      events_(file.add_table(
          {"event",
           "fall that was found",
           {{"events/recording", SampleType::int64, "index into /recordings"},
            {"events/start", SampleType::float64, "from the first sample", "s"},
            {"events/end", SampleType::float64, "from the first sample", "s"},
            {"events/probability", SampleType::float32, "greatest probability of FALL among its windows", "1"}}})) {}

void FallTables::add(Index recording, const nn::Findings& findings) {
  std::vector<double> starts;
  for (const auto& window : findings.windows)
    starts.push_back(static_cast<double>(window.start) / nn::samples_per_second);
  windows_.append(recording, std::vector(starts.size(), recording), starts, findings.probabilities);
  for (const auto& event : findings.events) {
    events_.append(recording, std::array{recording}, std::array{event.start}, std::array{event.end},
                   std::array{event.probability});
  }
  counts_[0] += std::ssize(findings.windows);
  counts_[1] += std::ssize(findings.events);
  counts_[2] += findings.dismissed_events;
}

Json FallTables::totals(Team& team) const {
  auto counts = counts_;
  team.sum(std::span<Index>(counts));
  return {{"windows", counts[0]}, {"events", counts[1]}, {"dismissed_events", counts[2]}};
}

}  // namespace tessera
