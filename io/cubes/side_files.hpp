#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

// The files that belong with a cube's own. `cube_files` lists them all.
namespace tessera::io {

/// Adds the file `stem` + `extension` if it exists, with the extension in lower or upper case.
void add_if_present(std::vector<Path>& found, const std::string& stem, std::string extension);

/// What GDAL reads beside a raster: `.aux.xml`, a mask, a world file and the like.
std::vector<Path> gdal_side_files(const Path& path);

/// The PDS label of a data file; empty if there is none.
Path label_beside(const Path& path);

/// The METADATA.XML that EnMAP and DESIS ship beside a SPECTRAL_IMAGE; empty if there is none.
Path product_metadata_beside(const Path& path);

}  // namespace tessera::io
