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
enum class Reason { added, input_changed, parameters_changed, failed_before, result_missing };
constexpr std::array<std::string_view, 5> reason_names = {"new", "input changed", "parameters changed", "failed before",
                                                          "result missing"};

struct Standing {
  State state = State::pending;
  Reason reason = Reason::added;
  FileStamp result;  ///< of whatever stands under the result's name
};

/// What a result says of itself.
struct ResultLabel {
  std::string identity;
  std::string summary;
};

/// Nothing if the file is not a whole result.
using ReadResult = std::function<std::optional<ResultLabel>(const Path&)>;

/// Where each task stands, from the files alone. Changes nothing.
class Survey {
 public:
  /// `campaign` and `entries` must outlive it.
  Survey(const Campaign& campaign, const std::vector<Entry>& entries, const Liveness& liveness,
         const ReadResult& read_result);

  [[nodiscard]] const Campaign& campaign() const { return campaign_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Standing& operator[](std::size_t task) const { return standings_[task]; }
  [[nodiscard]] Index count(State state) const;
  /// Of a task that is done.
  [[nodiscard]] Json summary(std::size_t task) const;
  /// Of a task that failed.
  [[nodiscard]] std::string cause(std::size_t task) const;
  /// Of a task that is running.
  [[nodiscard]] const WorkerId& holder(std::size_t task) const { return live_claims_.at(entries_[task].name); }

  /// Claims that dead workers left; their tasks count as pending.
  [[nodiscard]] Index stale_claims() const { return stale_claims_; }
  /// Items that finished tasks skipped.
  [[nodiscard]] Index failed_items() const;
  /// Over the latest tasks, leaving out the time in which none ran.
  [[nodiscard]] std::optional<double> tasks_per_second() const;

  /// Records the results that no journal holds, such as that of a worker killed just after it published.
  void record_unjournaled(JournalWriter& writer) const;

 private:
  Standing examine(const Entry& entry, const ReadResult& read_result);
  [[nodiscard]] const Record& record(std::size_t task) const;

  const Campaign& campaign_;
  const std::vector<Entry>& entries_;
  Store store_;
  Index stale_claims_ = 0;
  // In this order, a task that ends meanwhile is seen either as running or as ended.
  std::map<Hash, WorkerId> live_claims_;
  std::multimap<Hash, Hash> failures_;
  Journal journal_;
  std::map<Hash, std::pair<Record, std::string>> unjournaled_;
  std::vector<Standing> standings_;
};

}  // namespace tessera::campaign
