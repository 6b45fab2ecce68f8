#pragma once

#include <optional>
#include <vector>

#include "campaign/survey.hpp"

namespace tessera::campaign {

/// A task that was found to need running.
struct Offer {
  Entry entry;
  FileStamp result;   ///< what stood under the result's name at the time
  FileStamp failure;  ///< likewise, of a failure that no longer holds
  Index setbacks = 0;
};

/// Whether nobody has finished or failed the task since it was offered.
bool is_still_open(const Campaign& campaign, const Offer& offer);

/// The first rank's view of what is left, from round to round.
class Backlog {
 public:
  struct Round {
    std::vector<Offer> offers;  ///< tasks that nobody holds
    Index awaited = 0;          ///< if there are none: tasks of other workers, which may yet come free
  };

  /// With `point`, only that point's tasks. Unless `waits_for_the_living`, a task is awaited only until its holder has
  /// shown itself alive.
  Backlog(const Survey& survey, const Liveness& liveness, std::optional<Index> point, bool waits_for_the_living);

  /// Takes over from the dead first. A task that has had setbacks comes only after those with fewer.
  Round next_round();

 private:
  const Campaign& campaign_;
  Store store_;
  const Liveness& liveness_;
  bool waits_for_the_living_;
  std::vector<Offer> open_;
  bool is_stale_ = false;
  std::optional<Index> idle_since_ns_;
};

}  // namespace tessera::campaign
