#pragma once

#include "io/array_file.hpp"

namespace tessera::io {

/// Refuses a result of a newer Tessera, and a virtual dataset whose source is missing, which HDF5 would read as fill.
ArrayFile open_hdf5_arrays(const Path& path);

/// The other files that hold the samples of an HDF5 file's virtual and external datasets.
std::vector<Path> hdf5_sources(const Path& path);

}  // namespace tessera::io
