#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/result.hpp"

namespace tessera::engine {

/// What went wrong with the items of a set: on one rank, or once pooled, on all. Until then, threads may share it.
class SkippedItems {
 public:
  struct Names {
    std::string list;  ///< "recordings"
    std::string item;  ///< "recording"
  };

  /// Reasons and warnings name their item. An item keeps its first reason.
  void skip(Index item, const std::string& reason);
  void warn(Index item, const std::string& warning);
  /// Runs `work`. If that throws an input error, skips the item and returns false.
  bool attempt(Index item, const std::function<void()>& work);
  [[nodiscard]] bool is_skipped(Index item) const;

  /// Collective.
  void pool(Team& team);
  [[nodiscard]] const std::map<Index, std::string>& reasons() const { return reasons_; }
  [[nodiscard]] Index count() const { return std::ssize(reasons_); }
  /// Throws an input error if none of the set's `items` is left.
  void refuse_if_all(Index items, const Names& names) const;

  /// Adds /skipped, and returns the summary's `failed_items` and `warnings`. `row_of` gives an item's place in the
  /// list.
  Json report(Result& result, const Names& names, const std::function<Index(Index)>& row_of = std::identity()) const;

  /// Collective. All of the above for a set of files. Also adds the list of `paths`, and its length to the summary.
  Json record(Result& result, Team& team, const Names& names, const std::vector<std::string>& paths);

 private:
  std::map<Index, std::string> reasons_;
  std::map<Index, std::vector<std::string>> warnings_;
};

}  // namespace tessera::engine
