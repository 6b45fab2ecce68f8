#include "campaign/survey.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "campaign/claims.hpp"
#include "campaign/corrections.hpp"
#include "campaign/current_results.hpp"
#include "campaign/identity.hpp"
#include "campaign/store.hpp"

namespace tessera::campaign {
namespace {

/// Parses no more than the list, since a survey may read 100,000 summaries.
std::vector<std::string> warnings_in(const std::string& summary) {
  const auto start = summary.find(start_of_warnings);
  if (start == std::string::npos) return {};
  Json list;
  std::istringstream(summary.substr(summary.find('[', start))) >> list;
  return list.get<std::vector<std::string>>();
}

/// Whether the result was made with the values that the task now states, or before there was another choice.
bool has_same_defaults(const Job& job, const Record& record, const Entry& entry) {
  const auto differences = record.origin.former_defaults ^ entry.former_defaults;
  const auto rows = corrections_of(job);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if ((differences >> row & 1U) != 0 && !is_earlier(record.version, rows[row].version)) return false;
  }
  return true;
}

/// By the input's file name, since the archive may have moved since the warning was given.
std::string without_input(const std::string& warning, const Source& source) {
  if (source.inputs.empty() || !warning.starts_with('/')) return warning;
  const auto name = "/" + Path(source.inputs.front()).filename().native() + ": ";
  const auto start = warning.find(name);
  return start == std::string::npos ? warning : warning.substr(start + name.size());
}

}  // namespace

Survey::Survey(const Campaign& campaign, const std::vector<Entry>& entries, const Liveness& liveness,
               const ReadResult& read_result, SurveyOptions options)
    : campaign_(campaign),
      entries_(entries),
      options_(options),
      store_(campaign.output),
      moment_(moment_of(store_)),
      live_claims_(read_claims(store_)),
      failures_(read_failures(store_)),
      journal_(store_) {
  stale_claims_ = static_cast<Index>(
      std::erase_if(live_claims_, [&](const auto& claim) { return liveness.is_dead(claim.second); }));
  for (const auto& folder : shard_folders(store_)) refresh_folder(folder);
  statuses_.reserve(entries.size());
  for (const auto& entry : entries) statuses_.push_back(examine(entry, read_result));
}

std::optional<Survey::Held> Survey::find_held(const Entry& entry, const Path& path, FileStamp stamp,
                                              const ReadResult& read_result) const {
  const auto* record = journal_.find(entry.name);
  // Only the result itself tells how much memory release 0.1 had for the items that it skipped.
  if (record != nullptr && record->result == stamp && (record->origin.contents != 0 || record->failed_items == 0))
    return Held{*record, {}};
  const auto label = stamp.exists() ? read_result(path) : std::nullopt;
  auto origin = label ? Origin::parse(label->identity) : std::nullopt;
  if (!origin) return std::nullopt;
  const Hash made_as = origin->identity;
  if (origin->contents == 0) {
    origin->allowance = {.memory_bytes = label->memory_bytes, .gpu_memory_bytes = label->gpu_memory_bytes};
  }
  // A copy has a new time, but is still the result that the journal tells more about.
  if (record != nullptr && record->made_as == made_as && record->origin.contents != 0 &&
      (origin->contents == 0 || made_as != entry.identity)) {
    origin = record->origin;
  }
  return Held{{.name = entry.name,
               .slot = entry.slot,
               .origin = *origin,
               .made_as = made_as,
               .version = label->version,
               .result = stamp,
               .finished_ns = std::max(moment_.taken_ns, record == nullptr ? 0 : record->finished_ns),
               .failed_items = tessera::failed_items(Json::parse(label->summary)),
               .has_warnings = label->summary.find(start_of_warnings) != std::string::npos},
              label->summary};
}

std::optional<Reason> Survey::fault_of(const Entry& entry, Held held, TaskStatus& status) {
  auto& record = held.record;
  auto& origin = record.origin;
  const bool is_of_0_1 = origin.contents == 0;
  if (!has_same_defaults(*campaign_.job, record, entry)) return Reason::parameters_changed;
  if (origin.identity != entry.identity &&
      !(is_of_0_1 && had_identity_in_0_1(campaign_, entry, origin.identity, record.result))) {
    status.is_adoptable = origin.contents == entry.contents;
    status.lacks_sizes = is_of_0_1;
    if (!status.is_adoptable || !options_.adopt) return Reason::input_changed;
  }
  if (is_of_0_1 || origin.identity != entry.identity || !held.summary.empty()) {
    origin.identity = entry.identity;
    origin.contents = entry.contents;
    ++record.finished_ns;  // The latest record of a task is the one that counts.
    unjournaled_[entry.name] = held;
  }
  if (record.failed_items > 0) {
    const auto allowance = allowance_of(campaign_, parameters_of(campaign_, entry));
    for (const auto& warning : warnings_in(summary_text(entry.name))) {
      // Past the first few, a summary only counts the skipped items.
      const bool hides_causes = warning.find("/skipped lists") != std::string::npos;
      if (warning.starts_with("skipped ") && relieves(allowance, origin.allowance, hides_causes ? " memory" : warning))
        return Reason::limit_raised;
    }
  }
  status.is_outdated = !corrections_since(campaign_, entry, record.version).empty();
  return status.is_outdated && options_.redo_outdated ? std::optional(Reason::outdated) : std::nullopt;
}

TaskStatus Survey::examine(const Entry& entry, const ReadResult& read_result) {
  const auto path = result_of(campaign_, entry);
  TaskStatus status{.result = stamp_of(path)};
  if (auto held = find_held(entry, path, status.result, read_result)) {
    const auto fault = fault_of(entry, std::move(*held), status);
    if (!fault) {
      status.state = State::done;
      return status;
    }
    status.reason = *fault;
  } else if (journal_.find(entry.name) != nullptr || status.result.exists()) {
    status.reason = Reason::result_missing;
  } else if (failures_.contains(entry.name)) {
    status.reason = Reason::input_changed;
  } else if (journal_.has_slot(entry.slot)) {
    status.reason = Reason::parameters_changed;
  }
  if (failures_.contains(entry.name)) status.failure = stamp_of(failure_file(store_, entry));
  if (status.failure.exists()) {
    const auto failure = read_failure(store_, entry);
    if (!relieves(allowance_of(campaign_, parameters_of(campaign_, entry)), failure.allowance, failure.cause)) {
      status.state = State::failed;
      status.reason = Reason::failed_before;
      return status;
    }
    status.reason = Reason::limit_raised;
  }
  if (live_claims_.contains(entry.name)) status.state = State::running;
  return status;
}

Index Survey::count(State state) const { return std::ranges::count(statuses_, state, &TaskStatus::state); }

Index Survey::count(bool TaskStatus::*mark) const { return std::ranges::count(statuses_, true, mark); }

const Record& Survey::record(std::size_t task) const {
  const auto found = unjournaled_.find(entries_[task].name);
  return found == unjournaled_.end() ? *journal_.find(entries_[task].name) : found->second.record;
}

std::string Survey::summary_text(Hash name) const {
  const auto found = unjournaled_.find(name);
  return found == unjournaled_.end() || found->second.summary.empty() ? journal_.summary(name) : found->second.summary;
}

Json Survey::summary(std::size_t task) const { return Json::parse(summary_text(entries_[task].name)); }

std::vector<std::string> Survey::warnings(std::size_t task) const {
  return record(task).has_warnings ? warnings_in(summary_text(entries_[task].name)) : std::vector<std::string>();
}

std::vector<std::string_view> Survey::corrections(std::size_t task) const {
  return corrections_since(campaign_, entries_[task], version(task));
}

std::string Survey::cause(std::size_t task) const { return read_failure(store_, entries_[task]).cause; }

double Survey::age_seconds(std::size_t task) const {
  const auto claim = stamp_of(claim_file(store_, entries_[task].name, holder(task).name()));
  return claim.exists() ? std::max(0.0, 1e-9 * static_cast<double>(moment_.taken_ns - claim.changed_ns)) : 0;
}

Index Survey::failed_items() const {
  Index items = 0;
  for (std::size_t task = 0; task < entries_.size(); ++task) {
    if (statuses_[task].state == State::done) items += record(task).failed_items;
  }
  return items;
}

std::optional<double> Survey::tasks_per_second() const {
  std::vector<std::pair<Index, Index>> spans;  // finished, started
  for (std::size_t task = 0; task < entries_.size(); ++task) {
    if (statuses_[task].state != State::done || record(task).started_ns == 0) continue;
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
  for (const auto& [name, held] : unjournaled_) {
    if (!live_claims_.contains(name)) writer.append(held.record, summary_text(name));
  }
}

Warnings gather_warnings(const Survey& survey) {
  Warnings all;
  std::map<std::string, std::size_t> places;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::done) continue;
    const auto own = survey.warnings(task);
    all.count += std::ssize(own);
    all.tasks += own.empty() ? 0 : 1;
    for (const auto& warning : own) {
      const auto text = without_input(warning, survey.campaign().sources[survey.entries()[task].source]);
      const auto [place, is_new] = places.try_emplace(text, all.distinct.size());
      if (is_new) all.distinct.push_back({text, 0, task});
      ++all.distinct[place->second].tasks;
    }
  }
  std::ranges::stable_sort(all.distinct, std::greater{}, &SharedWarning::tasks);
  return all;
}

CurrentResults current_results(const Survey& survey) {
  CurrentResults results{{}, survey.count(State::failed), survey.count(State::pending) + survey.count(State::running)};
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state == State::done)
      results.files.push_back(result_of(survey.campaign(), survey.entries()[task]));
  }
  return results;
}

}  // namespace tessera::campaign
