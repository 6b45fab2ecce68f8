#pragma once

#include "base/file.hpp"

namespace tessera::io {

enum class FileFormat { envi, raster, matlab, hdf5, text };

/// Judges by a file's first bytes, its extension and a header beside it. Refuses a format that is known but not read.
FileFormat format_of(const Path& path);

/// For the extensions that rule out ENVI. Reads nothing.
std::optional<FileFormat> format_by_extension(const Path& path);

}  // namespace tessera::io
