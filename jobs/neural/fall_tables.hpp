#pragma once

#include <array>

#include "base/json.hpp"
#include "engine/result.hpp"
#include "nn/events.hpp"

namespace tessera {

/// One rank's rows of /windows and /events.
class FallTables {
 public:
  /// Also adds /classes.
  explicit FallTables(engine::Result& file);

  void add(Index recording, const nn::Findings& findings);
  /// Collective. The summary's `windows`, `events` and `dismissed_events`.
  Json totals(Team& team) const;

 private:
  engine::Table windows_;
  engine::Table events_;
  std::array<Index, 3> counts_{};
};

}  // namespace tessera
