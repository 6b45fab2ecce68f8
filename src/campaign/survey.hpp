#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "campaign/journal.hpp"
#include "campaign/presence.hpp"

namespace tessera::campaign {

enum class State { done, failed, pending, running };
constexpr std::array<std::string_view, 4> state_names = {"done", "failed", "pending", "running"};

/// Why a task that is not done has to run.
enum class Reason { added, input_changed, parameters_changed, failed_before, result_missing, limit_raised, outdated };
constexpr std::array<std::string_view, 7> reason_names = {
    "new", "input changed", "parameters changed", "failed before", "result missing", "limit raised", "outdated"};

struct TaskStatus {
  State state = State::pending;
  Reason reason = Reason::added;
  bool is_outdated = false;   ///< its result was made under a default that has since been corrected
  bool is_adoptable = false;  ///< its files differ from those of its result in their times alone
  bool lacks_sizes = false;   ///< its files differ, and its result is too old to say whether only in their times
  FileStamp result{};         ///< of whatever stands under the result's name
  FileStamp failure{};
};

struct SurveyOptions {
  bool adopt = false;          ///< a task that is adoptable counts as done
  bool redo_outdated = false;  ///< a task that is outdated does not
};

/// What a result says of itself.
struct ResultLabel {
  std::string identity;
  std::string summary;
  std::string version;
  Index memory_bytes = 0;  ///< as in `Allowance`
  Index gpu_memory_bytes = 0;
};

/// Nothing if the file is not a whole result.
using ReadResult = std::function<std::optional<ResultLabel>(const Path&)>;

/// Where each task stands, from the files alone. Changes nothing.
class Survey {
 public:
  /// `campaign` and `entries` must outlive it.
  Survey(const Campaign& campaign, const std::vector<Entry>& entries, const Liveness& liveness,
         const ReadResult& read_result, SurveyOptions options = {});

  [[nodiscard]] Moment moment() const { return moment_; }
  [[nodiscard]] const Campaign& campaign() const { return campaign_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const TaskStatus& operator[](std::size_t task) const { return statuses_[task]; }
  [[nodiscard]] Index count(State state) const;
  [[nodiscard]] Index count(bool TaskStatus::*mark) const;
  /// Of a task that is done.
  [[nodiscard]] Json summary(std::size_t task) const;
  [[nodiscard]] std::vector<std::string> warnings(std::size_t task) const;
  [[nodiscard]] const std::string& version(std::size_t task) const { return record(task).version; }
  /// Why a task is outdated.
  [[nodiscard]] std::vector<std::string_view> corrections(std::size_t task) const;
  /// Of a task that failed.
  [[nodiscard]] std::string cause(std::size_t task) const;
  /// Of a task that is running.
  [[nodiscard]] const WorkerId& holder(std::size_t task) const { return live_claims_.at(entries_[task].name); }
  [[nodiscard]] double age_seconds(std::size_t task) const;

  /// Claims that dead workers left; their tasks count as pending.
  [[nodiscard]] Index stale_claims() const { return stale_claims_; }
  /// Items that finished tasks skipped.
  [[nodiscard]] Index failed_items() const;
  /// Over the latest tasks, leaving out the time in which none ran.
  [[nodiscard]] std::optional<double> tasks_per_second() const;

  /// Records what no journal holds: adoptions, and the result of a worker that was killed just after it published.
  void record_unjournaled(JournalWriter& writer) const;

 private:
  /// The result that stands under a task's name.
  struct Held {
    Record record;
    std::string summary;  ///< empty if the journal has it
  };

  [[nodiscard]] std::optional<Held> find_held(const Entry& entry, const Path& path, FileStamp stamp,
                                              const ReadResult& read_result) const;
  /// Why it will not do, if it will not.
  std::optional<Reason> fault_of(const Entry& entry, Held held, TaskStatus& status);
  TaskStatus examine(const Entry& entry, const ReadResult& read_result);
  [[nodiscard]] std::string summary_text(Hash name) const;
  [[nodiscard]] const Record& record(std::size_t task) const;

  const Campaign& campaign_;
  const std::vector<Entry>& entries_;
  SurveyOptions options_;
  Store store_;
  Moment moment_;
  Index stale_claims_ = 0;
  // In this order, a task that ends meanwhile is seen either as running or as ended.
  std::map<Hash, WorkerId> live_claims_;
  std::multimap<Hash, Hash> failures_;
  Journal journal_;
  std::map<Hash, Held> unjournaled_;
  std::vector<TaskStatus> statuses_;
};

/// One warning, as several tasks gave it.
struct SharedWarning {
  std::string text;  ///< without the input's path at its start
  Index tasks = 0;
  std::size_t first_task = 0;
};

/// Those of the tasks that are done.
struct Warnings {
  Index count = 0;
  Index tasks = 0;                      ///< that gave any
  std::vector<SharedWarning> distinct;  ///< the commonest first
};

Warnings gather_warnings(const Survey& survey);

}  // namespace tessera::campaign
