#pragma once

#include "io/cubes/wavelengths.hpp"

namespace tessera::io {

/// The wavelengths in a text table, an ENVI header, a MATLAB or HDF5 file, or another cube. Never empty.
BandList read_band_list(const Path& path, const std::string& variable);

}  // namespace tessera::io
