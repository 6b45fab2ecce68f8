#pragma once

#include <array>

#include "base/json.hpp"
#include "io/result/result_file.hpp"
#include "nn/events.hpp"

namespace tessera {

/// One rank's rows of /windows and /events.
class FallTables {
 public:
  /// Also adds /classes.
  explicit FallTables(io::ResultFile& file);

  void add(Index recording, const nn::Findings& findings);
  /// Collective. The summary's `windows`, `events` and `dismissed_events`.
  Json totals(Team& team) const;

 private:
  io::Table windows_;
  io::Table events_;
  std::array<Index, 3> counts_{};
};

}  // namespace tessera
