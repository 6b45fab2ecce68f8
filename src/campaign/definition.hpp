#pragma once

#include <functional>

#include "base/toml_node.hpp"
#include "campaign/model.hpp"

// Turns the keys of a campaign file into a `Campaign`: expands its globs, tables, ranges and sweeps, and checks them.
namespace tessera::campaign {

/// A table of inputs, without its title and its totals.
struct InputsTable {
  struct Row {
    std::string place;
    std::vector<std::string> cells;
  };
  Row headings;                   ///< as typed
  std::vector<std::string> keys;  ///< of the columns; "#" for one that is ignored
  std::vector<Row> rows;
  char separator = ',';
};

struct Environment {
  const std::vector<Job>& jobs;
  /// As `glob`. Ranks that share a campaign must get one answer, so the caller supplies it.
  std::function<std::vector<std::string>(const Path& folder, const std::string& pattern, const Path& output)> glob;
  bool inputs_come_later = false;  ///< an earlier job will make them, so their absence is no mistake
  /// Its row of headings is the first that names one of the job's `input_keys`.
  InputsTable (*parse_table)(std::string_view text, const Path& path,
                             const std::vector<std::string>& input_keys) = nullptr;
};

/// A campaign with only its file, its folder and its output, whatever mistakes the other keys hold.
Campaign locate(const Path& file, const TomlNode& root);

/// Refuses every mistake that can be seen without opening an input.
Campaign define(const Path& file, const TomlNode& root, const Environment& environment);

/// What `inputs` names: the matches of globs, and the rows of tables. `campaign` has its job, folders and sweep.
std::vector<Source> read_sources(const TomlNode& root, const Campaign& campaign, const Environment& environment);

/// Reads `[scaling]`. `campaign` has its job, sweep and inputs.
Study read_study(const TomlNode& table, const Campaign& campaign);

/// `path`, with the user's home for a leading `~/`.
std::string with_home(const std::string& path);

}  // namespace tessera::campaign
