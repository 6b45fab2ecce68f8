#include "campaign/own_files.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"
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

bool is_shard_name(const std::string& name) {
  return name.size() == 2 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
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
  constexpr std::size_t hash_digits = 16;
  for (auto mark = name.find('_'); mark != std::string::npos; mark = name.find('_', mark + 1)) {
    const auto digits = name.substr(mark + 1, hash_digits);
    const auto hash = parse_hex(digits);
    if (digits.size() == hash_digits && hash && shard_of(*hash) == folder) return true;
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

}  // namespace tessera::campaign
