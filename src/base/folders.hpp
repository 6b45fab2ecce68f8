#pragma once

#include <vector>

#include "base/file.hpp"

namespace tessera {

/// The files at any depth below a folder that the user named, in natural order. Hidden files and folders are left out.
std::vector<Path> files_below(const Path& folder);

/// What lies directly in `folder`, likewise.
std::vector<Path> paths_in(const Path& folder);

/// Only the folders among those.
std::vector<Path> folders_in(const Path& folder);

/// What the shell would make of `pattern`, likewise, but without folders.
std::vector<Path> files_matching(const Path& pattern);

}  // namespace tessera
