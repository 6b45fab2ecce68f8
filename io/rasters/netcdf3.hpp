#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

/// Reads in a netCDF-3 file's own header what GDAL does not tell. Refuses a file that is cut short, whose missing part
/// the netCDF library reads as zeros. Returns the names of its variables of signed bytes.
std::vector<std::string> check_netcdf3(const Path& path);

}  // namespace tessera::io
