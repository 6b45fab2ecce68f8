#pragma once

#include <string_view>

#include "base/file.hpp"

namespace tessera::fuzz {

/// Writes the HDF5 file that a text describes, and returns its path. Changes to the text then reach our readers, where
/// changes to the file's bytes would end in the library's. Each line is one of:
///
///     DATASET TYPE SHAPE VALUE...     layers/0/weights f32 8x3 0.5 -1
///     [OBJECT]@ATTRIBUTE VALUE...     @job falls-train
///
/// The values repeat to fill a small dataset, and a large one is all zeros. A shape of `-` has no axes, and `~` in a
/// text is a space. A sketch that HDF5 cannot store is an input error.
Path sketched(const Path& path, std::string_view sketch);

}  // namespace tessera::fuzz
