#include "engine/skipped_items.hpp"

#include <fmt/core.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "team/team.hpp"

namespace tessera::engine {
namespace {

constexpr std::size_t max_warnings = 20;

/// One for all sets, which can then be moved.
std::mutex skipped_mutex;

}  // namespace

void SkippedItems::skip(Index item, const std::string& reason) {
  const std::scoped_lock lock(skipped_mutex);
  reasons_.emplace(item, reason);
}

void SkippedItems::warn(Index item, const std::string& warning) {
  const std::scoped_lock lock(skipped_mutex);
  warnings_[item].push_back(warning);
}

bool SkippedItems::attempt(Index item, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const InputError& error) {
    skip(item, error.what());
    return false;
  }
}

bool SkippedItems::is_skipped(Index item) const {
  const std::scoped_lock lock(skipped_mutex);
  return reasons_.contains(item);
}

void SkippedItems::pool(Team& team) {
  for (const auto& text : team.gather(to_text(Json::array({reasons_, warnings_})))) {
    const auto theirs = Json::parse(text);
    reasons_.merge(theirs[0].get<decltype(reasons_)>());
    warnings_.merge(theirs[1].get<decltype(warnings_)>());
  }
}

void SkippedItems::refuse_if_all(Index items, const Names& names) const {
  if (count() == 0 || count() < items) return;
  throw InputError((items > 1 ? fmt::format("no {} can be used: ", names.item) : "") + reasons_.begin()->second);
}

Json SkippedItems::report(Result& result, const Names& names, const std::function<Index(Index)>& row_of) const {
  std::vector<Index> rows;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  for (const auto& [item, reason] : reasons_) {
    rows.push_back(row_of(item));
    reasons.push_back(reason);
    if (rows.size() <= max_warnings) warnings.push_back("skipped " + reason);
  }
  if (rows.size() > max_warnings)
    warnings.push_back(fmt::format("skipped {} more; /skipped lists them all", rows.size() - max_warnings));
  std::size_t others = 0;
  for (const auto& [item, own] : warnings_) {
    for (const auto& warning : own) {
      if (++others <= max_warnings) warnings.push_back(warning);
    }
  }
  if (others > max_warnings) warnings.push_back(fmt::format("and {} more warnings", others - max_warnings));
  result.add_skipped(names.list, names.item, rows, reasons);
  return {{"failed_items", rows.size()}, {"warnings", warnings}};
}

Json SkippedItems::record(Result& result, Team& team, const Names& names, const std::vector<std::string>& paths) {
  pool(team);
  refuse_if_all(std::ssize(paths), names);
  result.add(names.list, paths);
  Json summary{{names.list, paths.size()}};
  summary.update(report(result, names));
  return summary;
}

}  // namespace tessera::engine
