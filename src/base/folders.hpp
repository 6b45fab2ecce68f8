#pragma once

#include <vector>

#include "base/file.hpp"

namespace tessera {

/// The files at any depth below a folder that the user named, in natural order. Hidden files and folders are left out.
std::vector<Path> files_below(const Path& folder);

/// The folders directly in `folder`, likewise.
std::vector<Path> folders_in(const Path& folder);

}  // namespace tessera
