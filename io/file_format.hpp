#pragma once

#include "base/file.hpp"

namespace tessera::io {

/// `envi` is whatever has a header (.hdr). GDAL reads `raster`, and `arrays`: netCDF-3 and a Zarr folder.
enum class FileFormat { envi, raster, matlab, hdf5, text, arrays, npy };

/// Judges by a file's first bytes, its extension and a header beside it.
FileFormat format_of(const Path& path);

/// For the extensions that rule out ENVI. Reads nothing.
std::optional<FileFormat> format_by_extension(const Path& path);

bool is_zarr_folder(const Path& path);

/// Whether a file begins as a TIFF, ERDAS Imagine, NITF or JPEG 2000 does, and so holds no raw samples.
bool has_own_header(const Path& path);

}  // namespace tessera::io
