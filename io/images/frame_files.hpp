#pragma once

#include <vector>

#include "base/path_list.hpp"

namespace tessera::io {

/// Whether `input` stands for several files: it is a folder, or a pattern that is no file's own name.
bool names_a_set(const Path& input);

/// The images of a folder or the files that match a pattern, in natural order and without hidden files; otherwise
/// `input` itself. Reads no file. Refuses an empty set.
PathList list_frames(const Path& input);
inline std::vector<Path> frame_files(const Path& input) { return list_frames(input); }

}  // namespace tessera::io
