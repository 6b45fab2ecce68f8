#include "campaign/own_files.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_set>

#include "base/error.hpp"
#include "campaign/claims.hpp"
#include "campaign/hash.hpp"

namespace tessera::campaign {
namespace {

struct OwnTable {
  std::string_view name;
  const char* first_line;  ///< as a shell pattern, which also fits once a spreadsheet has saved the table
  bool (*is_written)(const Campaign&);
};

constexpr std::array<OwnTable, 4> own_tables = {
    {{"summary.csv", "*status*result*error*", [](const Campaign& /*campaign*/) { return true; }},
     {"selection.csv", "*inputs*complete*within_limits*best*",
      [](const Campaign& campaign) { return campaign.selection.has_value(); }},
     {"best.json", R"({"goal":"m??imise","figure":*"final":*)",
      [](const Campaign& campaign) { return campaign.selection.has_value(); }},
     {"scaling.csv", "*kind*series*mode*size*unit*speedup*",
      [](const Campaign& campaign) { return campaign.study.has_value(); }}}};

constexpr std::size_t hex_digits = 16;

std::unordered_set<Hash> names_of_tasks(const std::vector<Entry>& entries) {
  std::unordered_set<Hash> names;
  for (const auto& entry : entries) names.insert(entry.name);
  return names;
}

/// A copy that a user made may also end in the task's hash, but the summary has the name that the task gave.
bool has_given_name(const Path& result, Hash task, const Journal& journal, const ReadResult& read_result) {
  const auto names_it = [&](const std::string& summary) {
    const auto fields = Json::parse(summary, nullptr, false);
    const auto given = fields.is_object() ? Path(fields.value("result", "")).filename() : Path();
    // As JSON, which replaces bytes that are not UTF-8.
    return tessera::to_text(Json(given.native())) == tessera::to_text(Json(result.filename().native()));
  };
  if (journal.find(task) != nullptr && names_it(journal.summary(task))) return true;
  const auto label = stamp_of(result).exists() ? read_result(result) : std::nullopt;
  return label && names_it(label->summary);
}

/// The result that `file` is, or goes with.
Path result_beside(const Path& file) { return Path(file).replace_extension(".h5"); }

/// A training keeps its state in .RESULT.checkpoint.
bool is_checkpoint(const Path& file) {
  return file.extension() == ".checkpoint" && file.filename().native().starts_with('.');
}

/// The task that would write a file of this name, if one would.
std::optional<Hash> author_of(const Path& file, const Job& job, Task task) {
  task.output = result_beside(is_checkpoint(file) ? file.parent_path() / file.stem().native().substr(1) : file);
  const std::string stem = task.output.stem();
  const auto name = parse_hex(stem.substr(stem.rfind('_') + 1));
  if (!name || file.parent_path().filename() != shard_of(*name)) return std::nullopt;
  const bool fits = is_checkpoint(file) || file == task.output || std::ranges::count(job.files_written(task), file) > 0;
  return fits ? name : std::nullopt;
}

/// With their links resolved.
std::set<Path> files_in_use(const Campaign& campaign, const std::vector<Entry>& entries) {
  const FolderListings listings;
  std::set<Path> typed;
  for (const auto& entry : entries) {
    const auto task = task_of(campaign, entry, "");
    typed.insert(task.inputs.begin(), task.inputs.end());
    for (const auto& parameter : campaign.job->parameters) {
      auto value = task.parameters.value(parameter.name);
      // A variable may follow the name: FILE:VARIABLE.
      for (const auto& file : files_in(parameter, value))
        typed.insert({Path(file), Path(file.substr(0, file.rfind(':')))});
    }
    try {
      for (const auto& file : campaign.job->files_read(task)) typed.insert(file);
    } catch (const Error&) {
      // The files that it names are all that can be known.
    }
  }
  std::set<Path> files;
  std::error_code ignored;
  for (const auto& file : typed) files.insert(canonical(file, ignored));
  return files;
}

/// As `partial_path` names a worker's temporary file: .OWNER-HASH.partial.
std::optional<std::string> owner_of_partial(const std::string& name) {
  const bool fits = name.size() == 2 * hex_digits + std::string_view(".-.partial").size() && name.starts_with('.') &&
                    name.ends_with(".partial") && parse_hex(name.substr(1, hex_digits));
  return fits ? std::optional(name.substr(1, hex_digits)) : std::nullopt;
}

}  // namespace

bool is_own_table(const Path& path) {
  const auto table = std::ranges::find(own_tables, path.filename().native(), &OwnTable::name);
  if (table == own_tables.end()) return false;
  std::string line(mebibyte, '\0');
  std::ifstream(path).get(line.data(), std::ssize(line));
  return ::fnmatch(table->first_line, line.c_str(), 0) == 0;
}

bool is_own_in_output(const Path& output, const std::string& name) {
  if (name != "slurm" && !is_shard_name(name)) return is_own_table(output / name);
  std::error_code ignored;
  return is_directory(output / name, ignored) &&
         std::ranges::all_of(names_in(output / name), [&](const std::string& inner) {
           return inner.starts_with('.') || is_own_in_folder(name, inner);
         });
}

bool is_own_in_folder(const std::string& folder, const std::string& name) {
  // A submission is named by its date and time.
  if (folder == "slurm") return ::fnmatch("20[0-9]*-[0-9]*-*", name.c_str(), 0) == 0;
  for (auto mark = name.find('_'); mark != std::string::npos; mark = name.find('_', mark + 1)) {
    const auto digits = name.substr(mark + 1, hex_digits);
    const auto hash = parse_hex(digits);
    if (digits.size() == hex_digits && hash && shard_of(*hash) == folder) return true;
  }
  return false;
}

void check_room_for_tables(const Campaign& campaign) {
  for (const auto& table : own_tables) {
    const auto path = campaign.output / table.name;
    if (!table.is_written(campaign) || !is_file(path) || stamp_of(path).bytes <= 0 || is_own_table(path)) continue;
    throw InputError(
        fmt::format("{}: the campaign's own {} would replace {}, which it did not write; rename that file, or choose "
                    "another output",
                    campaign.output_place, table.name, path.native()));
  }
}

void remove_former_tables(const Campaign& campaign) {
  for (const auto& table : own_tables) {
    const auto path = campaign.output / table.name;
    if (!table.is_written(campaign) && is_own_table(path)) remove(path);
  }
}

std::vector<Path> find_orphans(const Campaign& campaign, const std::vector<Entry>& entries,
                               const ReadResult& read_result) {
  const Store store(campaign.output);
  const Journal journal(store);
  const auto current = names_of_tasks(entries);
  const auto any_task = task_of(campaign, entries.at(0), "");
  std::vector<Path> orphans;
  std::multimap<std::string, Path> partials;
  for (const auto& folder : shard_folders(store)) {
    for (const auto& name : names_in(folder)) {
      if (const auto owner = owner_of_partial(name)) {
        partials.emplace(*owner, folder / name);
      } else if (const auto author = author_of(folder / name, *campaign.job, any_task)) {
        if (current.contains(*author)) continue;
        if (is_checkpoint(name) || has_given_name(result_beside(folder / name), *author, journal, read_result))
          orphans.push_back(folder / name);
      }
    }
  }
  if (!orphans.empty()) {
    const auto in_use = files_in_use(campaign, entries);
    std::error_code ignored;
    std::erase_if(orphans, [&](const Path& file) { return in_use.contains(canonical(file, ignored)); });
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
