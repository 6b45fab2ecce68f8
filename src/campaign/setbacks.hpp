#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "campaign/hash.hpp"
#include "campaign/store.hpp"

// A task that kills its worker, or outlasts a time limit, leaves no failure behind. So such ends are counted on disk.

namespace tessera::campaign {

/// How an attempt at a task ended without a result or a failure. All but `interrupted` may be the task's own doing.
enum class Setback { died, overdue, outlasted_job, interrupted };

/// A new name for the record of one. Makes its folder.
Path new_setback_file(const Store& store, Hash name, Setback setback, const std::string& host);

/// One task's records.
class Setbacks {
 public:
  Setbacks(const Store& store, Hash name);

  [[nodiscard]] Index count() const { return std::ssize(files_); }
  /// The cause with which the task fails, once it has had its three attempts.
  [[nodiscard]] std::optional<std::string> cause_to_give_up() const;

 private:
  std::vector<std::string> files_;
};

/// The tasks that have had a setback, with their counts.
std::map<Hash, Index> read_setbacks(const Store& store);

void forget_setbacks(const Store& store, Hash name);

}  // namespace tessera::campaign
