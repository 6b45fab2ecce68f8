#pragma once

#include <vector>

#include "io/cubes/cube_file.hpp"
#include "io/cubes/envi_header.hpp"

namespace tessera::io {

/// `path` names the header or the data file.
CubeFile open_envi(const Path& path);
EnviHeader read_envi_header(const Path& path);

/// The existing files that could be the data of the header `path`, or the header of the data file `path`.
std::vector<Path> envi_companions(const Path& path);

/// Whether `extension` is one that a data file may have beside its header's stem.
bool is_envi_data_extension(const std::string& extension);

}  // namespace tessera::io
