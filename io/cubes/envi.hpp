#pragma once

#include <vector>

#include "io/cubes/cube_file.hpp"
#include "io/cubes/envi_header.hpp"
#include "io/cubes/wavelengths.hpp"

namespace tessera::io {

/// Raw samples under an ENVI header. `path` names the header or the data file.
CubeFile open_envi(const Path& path);
/// Likewise, for modelled spectra, which may have far more bands than a cube.
CubeFile open_envi_table(const Path& path);
EnviHeader read_envi_header(const Path& path);

/// Any cube with a header (.hdr). GDAL reads a TIFF, ESRI's header, frame offsets, and its own side files.
CubeFile open_with_header(const CubeRequest& request);

/// Sets what a header says of a cube's values, bands and place. Errors name `path`.
void describe_by_header(const EnviHeader& header, const Path& path, CubeFile& file);

/// Likewise from the header beside a raster such as a TIFF, if it has one. The raster's own place stands.
void describe_by_header_beside(const Path& raster, CubeFile& file);

/// From `wavelength` and `fwhm`, or else from `band names`. Errors name `path`.
BandList bands_in_header(const EnviHeader& header, const Path& path);

/// The existing files that could be the data of the header `path`, or the header of the data file `path`.
std::vector<Path> envi_companions(const Path& path);

/// Whether `extension` is one that a data file may have beside its header's stem.
bool is_envi_data_extension(const std::string& extension);

}  // namespace tessera::io
