#include "campaign/survey.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "campaign/claims.hpp"

namespace tessera::campaign {

Survey::Survey(const Campaign& campaign, const std::vector<Entry>& entries, const Liveness& liveness,
               const ReadResult& read_result)
    : campaign_(campaign),
      entries_(entries),
      store_(campaign.output),
      live_claims_(read_claims(store_)),
      failures_(read_failures(store_)),
      journal_(store_) {
  stale_claims_ = static_cast<Index>(
      std::erase_if(live_claims_, [&](const auto& claim) { return liveness.is_dead(claim.second); }));
  standings_.reserve(entries.size());
  for (const auto& entry : entries) standings_.push_back(examine(entry, read_result));
}

Standing Survey::examine(const Entry& entry, const ReadResult& read_result) {
  const auto path = result_of(campaign_, entry);
  Standing standing{.result = stamp_of(path)};
  const auto* record = journal_.find(entry.name);
  const auto [first_failure, last_failure] = failures_.equal_range(entry.name);

  std::optional<Hash> held;  // the identity of the result that stands
  if (record != nullptr && record->result == standing.result) {
    held = record->identity;
  } else if (const auto stored = standing.result.exists() ? read_result(path) : std::nullopt) {
    held = parse_hex(stored->identity);
    if (held == entry.identity) {
      const Index skipped = tessera::failed_items(Json::parse(stored->summary));
      unjournaled_[entry.name] = {{entry.name, entry.identity, entry.slot, standing.result, 0, now_ns(), skipped},
                                  stored->summary};
    }
  }
  if (held == entry.identity) {
    standing.state = State::done;
  } else if (std::any_of(first_failure, last_failure, [&](const auto& one) { return one.second == entry.identity; })) {
    standing.state = State::failed;
    standing.reason = Reason::failed_before;
  } else {
    if (live_claims_.contains(entry.name)) standing.state = State::running;
    if (!held && (record != nullptr || standing.result.exists())) {
      standing.reason = Reason::result_missing;
    } else if (held || first_failure != last_failure) {
      standing.reason = Reason::input_changed;
    } else if (journal_.has_slot(entry.slot)) {
      standing.reason = Reason::parameters_changed;
    }
  }
  return standing;
}

Index Survey::count(State state) const { return std::ranges::count(standings_, state, &Standing::state); }

const Record& Survey::record(std::size_t task) const {
  const auto found = unjournaled_.find(entries_[task].name);
  return found == unjournaled_.end() ? *journal_.find(entries_[task].name) : found->second.first;
}

Json Survey::summary(std::size_t task) const {
  const auto found = unjournaled_.find(entries_[task].name);
  return Json::parse(found == unjournaled_.end() ? journal_.summary(entries_[task].name) : found->second.second);
}

std::string Survey::cause(std::size_t task) const {
  std::string cause;
  std::getline(std::ifstream(failure_file(store_, entries_[task])), cause, '\0');
  return cause;
}

Index Survey::failed_items() const {
  Index items = 0;
  for (std::size_t task = 0; task < entries_.size(); ++task) {
    if (standings_[task].state == State::done) items += record(task).failed_items;
  }
  return items;
}

std::optional<double> Survey::tasks_per_second() const {
  std::vector<std::pair<Index, Index>> spans;  // finished, started
  for (std::size_t task = 0; task < entries_.size(); ++task) {
    if (standings_[task].state != State::done || record(task).started_ns == 0) continue;
    spans.emplace_back(record(task).finished_ns, record(task).started_ns);
  }
  std::ranges::sort(spans, std::greater{});
  spans.resize(std::min(spans.size(), std::max<std::size_t>(200, 8 * live_claims_.size())));
  Index busy_ns = 0;
  Index covered_from = std::numeric_limits<Index>::max();
  for (const auto& [finished, started] : spans) {
    busy_ns += std::max<Index>(0, std::min(finished, covered_from) - started);
    covered_from = std::min(covered_from, started);
  }
  if (busy_ns == 0) return std::nullopt;
  return 1e9 * static_cast<double>(spans.size()) / static_cast<double>(busy_ns);
}

void Survey::record_unjournaled(JournalWriter& writer) const {
  for (const auto& [name, found] : unjournaled_) {
    if (!live_claims_.contains(name)) writer.append(found.first, found.second);
  }
}

}  // namespace tessera::campaign
