#pragma once

#include <vector>

#include "base/path_list.hpp"

namespace tessera {

bool is_folder(const Path& path);

/// Null keeps all.
using KeepPath = bool (*)(const Path&);

/// The files at any depth below a folder that the user named, in natural order. Hidden files and folders are left out.
PathList list_below(const Path& folder, KeepPath keep = nullptr);
inline std::vector<Path> files_below(const Path& folder) { return list_below(folder); }

/// What lies directly in `folder`, likewise.
PathList list_in(const Path& folder, KeepPath keep = nullptr);
inline std::vector<Path> paths_in(const Path& folder) { return list_in(folder); }

/// Only the folders among those.
std::vector<Path> folders_in(const Path& folder);

/// What the shell would make of `pattern`, likewise, but without folders.
PathList list_matching(const Path& pattern);
inline std::vector<Path> files_matching(const Path& pattern) { return list_matching(pattern); }

}  // namespace tessera
