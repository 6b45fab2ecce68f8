#include "campaign/orphans.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "campaign/claims.hpp"
#include "campaign/setbacks.hpp"

namespace tessera::campaign {
namespace {

constexpr std::size_t hex_digits = 16;

std::unordered_set<Hash> names_of_tasks(const std::vector<Entry>& entries) {
  std::unordered_set<Hash> names;
  for (const auto& entry : entries) names.insert(entry.name);
  return names;
}

/// The name of the task that wrote `file`, if one did.
std::optional<Hash> author_of(const Path& file, const Job& job, Task task) {
  // A training keeps its state in .RESULT.checkpoint.
  const bool is_checkpoint = file.extension() == ".checkpoint" && file.filename().native().starts_with('.');
  task.output = is_checkpoint ? file.parent_path() / file.stem().native().substr(1) : file;
  task.output.replace_extension(".h5");
  const std::string stem = task.output.stem();
  const auto name = parse_hex(stem.substr(stem.rfind('_') + 1));
  if (!name || file.parent_path().filename() != shard_of(*name)) return std::nullopt;
  return is_checkpoint || file == task.output || std::ranges::count(job.files_written(task), file) > 0 ? name
                                                                                                       : std::nullopt;
}

/// As `partial_path` names a worker's temporary file: .OWNER-HASH.partial.
std::optional<std::string> owner_of_partial(const std::string& name) {
  const bool fits = name.size() == 2 * hex_digits + std::string_view(".-.partial").size() && name.starts_with('.') &&
                    name.ends_with(".partial") && parse_hex(name.substr(1, hex_digits));
  return fits ? std::optional(name.substr(1, hex_digits)) : std::nullopt;
}

}  // namespace

std::vector<Path> find_orphans(const Campaign& campaign, const std::vector<Entry>& entries) {
  const Store store(campaign.output);
  const auto current = names_of_tasks(entries);
  const auto any_task = task_of(campaign, entries.at(0), "");
  std::vector<Path> orphans;
  std::multimap<std::string, Path> partials;
  for (const auto& folder : shard_folders(store)) {
    for (const auto& name : names_in(folder)) {
      if (const auto owner = owner_of_partial(name)) {
        partials.emplace(*owner, folder / name);
      } else if (const auto author = author_of(folder / name, *campaign.job, any_task)) {
        if (!current.contains(*author)) orphans.push_back(folder / name);
      }
    }
  }
  // After the files, so that no worker that wrote one is missed.
  for (const auto& worker : names_in(store.workers)) partials.erase(worker.substr(0, hex_digits));
  for (const auto& [owner, path] : partials) orphans.push_back(path);
  std::ranges::sort(orphans);
  return orphans;
}

void forget_other_tasks(const Campaign& campaign, const std::vector<Entry>& entries) {
  const Store store(campaign.output);
  const auto current = names_of_tasks(entries);
  for (const auto& [name, identity] : read_failures(store)) {
    if (!current.contains(name)) remove(failure_file(store, {.name = name, .identity = identity}));
  }
  for (const auto& [name, count] : read_setbacks(store)) {
    if (!current.contains(name)) forget_setbacks(store, name);
  }
}

}  // namespace tessera::campaign
