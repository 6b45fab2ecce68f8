#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "campaign/presence.hpp"
#include "campaign/tasks.hpp"

namespace tessera::campaign {

// A task that kills its worker, or outlasts a time limit, leaves no failure behind. So such ends are counted on disk.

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

struct Failure {
  std::string cause;
  Allowance allowance;
};

/// One worker's claims on tasks.
///
/// A claim is a folder, named for the task, with one file in it, named for the worker. It is made aside and renamed
/// into place, which fails if another stands there. So no claim is ever without its owner, and removing a dead
/// worker's file cannot harm a claim that someone has made since. Neither links nor locks are needed.
class Claims {
 public:
  Claims(Store store, const WorkerId& worker);
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims();

  /// For one thread at a time; the others may be called from any.
  bool take(const Entry& entry);
  void release(const Entry& entry) const;
  /// Turns the claim into the record of a failure.
  void fail(const Entry& entry, const Failure& failure) const;
  /// Turns the claim into the record of a setback.
  void set_back(const Entry& entry, Setback setback) const;

 private:
  Store store_;
  WorkerId id_;
  std::string worker_;
  Path prepared_;
  bool is_prepared_ = false;
};

/// Its time is that at which the task was taken.
Path claim_file(const Store& store, Hash name, const std::string& worker);

/// Each claimed task's name, with its holder.
std::map<Hash, WorkerId> read_claims(const Store& store);

/// Turns the claims of dead workers into setbacks of their tasks, and removes their temporary files.
void clear_after_the_dead(const Store& store, const Liveness& liveness);

/// Holds the cause. A failure belongs to one identity, so a task runs again once its input has been put right.
Path failure_file(const Store& store, const Entry& entry);
Failure read_failure(const Store& store, const Entry& entry);

/// The name and the identity of each task that has failed.
std::multimap<Hash, Hash> read_failures(const Store& store);

}  // namespace tessera::campaign
