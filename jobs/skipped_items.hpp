#pragma once

#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "io/result/result_file.hpp"

namespace tessera {

/// What went wrong with the items of a set, on one rank. Several threads may report at once, each on items of its own.
class SkippedItems {
 public:
  struct Names {
    std::string list;  ///< "recordings"
    std::string item;  ///< "recording"
  };

  void skip(Index item, const std::string& reason) { add({item, true, reason}); }
  void warn(Index item, const std::string& warning) { add({item, false, warning}); }
  [[nodiscard]] bool is_skipped(Index item) const;

  /// Collective. Adds the list of `paths` and /skipped, and returns the summary's count, `failed_items` and `warnings`.
  /// If every item was skipped, throws the first one's error.
  Json record(io::ResultFile& file, Team& team, const Names& names, const std::vector<std::string>& paths) const;

 private:
  using Note = std::tuple<Index, bool, std::string>;
  void add(Note note);

  mutable std::mutex mutex_;
  std::vector<Note> notes_;
};

}  // namespace tessera
