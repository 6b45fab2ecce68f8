#pragma once

#include <map>
#include <string>

#include "campaign/presence.hpp"
#include "campaign/setbacks.hpp"
#include "campaign/tasks.hpp"

namespace tessera::campaign {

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
