#pragma once

#include <string>
#include <string_view>

#include "base/georeference.hpp"

namespace tessera::io {

/// ENVI's `map info`, which NEON uses too, read as GDAL reads it. With no `wkt`, only UTM and latitude and longitude
/// on WGS 84 get a projection; `set_map_info` asks GDAL for the others.
Georeference parse_map_info(std::string_view text, std::string wkt);

/// "" for a code that is not known.
std::string wkt_of_epsg(double code);

/// The header lines that say the same; none for a sheared grid, which ENVI cannot describe.
std::string map_info_lines(const Georeference& place);

}  // namespace tessera::io
