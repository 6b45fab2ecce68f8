#include "jobs/skipped_items.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/result/skipped.hpp"
#include "team/team.hpp"

namespace tessera {

void SkippedItems::add(Note note) {
  const std::scoped_lock lock(mutex_);
  notes_.push_back(std::move(note));
}

bool SkippedItems::is_skipped(Index item) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(notes_, [&](const Note& note) { return std::get<0>(note) == item && std::get<1>(note); });
}

Json SkippedItems::record(io::ResultFile& file, Team& team, const Names& names,
                          const std::vector<std::string>& paths) const {
  constexpr std::size_t most_warnings = 20;
  std::vector<Note> all;
  for (const auto& text : team.gather(to_text(Json(notes_))))
    std::ranges::move(Json::parse(text).get<std::vector<Note>>(), std::back_inserter(all));
  std::ranges::sort(all);
  std::vector<Index> skipped;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  for (const auto& [item, is_error, text] : all) {
    warnings.push_back((is_error ? "skipped " : "") + text);
    if (!is_error) continue;
    skipped.push_back(item);
    reasons.push_back(text);
  }
  if (skipped.size() == paths.size()) throw InputError(reasons.front());
  if (warnings.size() > most_warnings) {
    warnings[most_warnings] = fmt::format("and {} more warnings", warnings.size() - most_warnings);
    warnings.resize(most_warnings + 1);
  }

  file.add_names(names.list, paths, "path of the " + names.item);
  io::add_skipped(file, names.list, names.item, skipped, reasons);
  return {{names.list, paths.size()}, {"failed_items", skipped.size()}, {"warnings", warnings}};
}

}  // namespace tessera
