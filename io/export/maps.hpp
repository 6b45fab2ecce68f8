#pragma once

#include "io/export/quicklooks.hpp"
#include "io/rasters/raster.hpp"
#include "io/result/stored_result.hpp"

namespace tessera::io {

/// A dataset whose last dimensions are y and x. Its planes all have its name. `result` must outlive the stack.
MapStack stored_maps(const StoredResult& result, const std::string& dataset);

/// That of its maps; for a swath, once they are orthorectified.
std::optional<Georeference> georeference_of(const StoredResult& result);

/// A swath's maps on the grid of the result's /lookup; other maps as they are.
MapStack orthorectified(const StoredResult& result, MapStack maps);

MapStack one_plane(MapStack maps, Index plane);
std::vector<float> read_plane(const MapStack& maps, Index plane);

/// The `stated` one, or else one for all planes, from a sample of them.
ValueRange display_range(const MapStack& maps, std::optional<std::pair<double, double>> stated);

/// Band-sequential ENVI.
void write_envi_maps(const Path& header, const Path& data, const MapStack& maps);

/// A name that an ENVI list can hold.
std::string envi_item(std::string name);

}  // namespace tessera::io
