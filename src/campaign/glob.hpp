#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::campaign {

/// The files and folders that `pattern` matches, sorted, and relative to `folder` unless the pattern is absolute.
/// `*`, `?` and `[...]` are the shell's; `**` stands for any number of folders. Wildcards match no hidden names, and
/// nothing that a campaign wrote into `output`.
std::vector<std::string> glob(const Path& folder, const std::string& pattern, const Path& output);

/// Also adds to `broken_links` each link that leads nowhere, and below which `pattern` would have looked.
std::vector<std::string> glob_and_note_links(const Path& folder, const std::string& pattern, const Path& output,
                                             std::set<Path>& broken_links);

}  // namespace tessera::campaign
