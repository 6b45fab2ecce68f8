#pragma once

#include "app/export/export.hpp"
#include "io/rasters/raster.hpp"

// Which pixels of a stereo result are exported.
namespace tessera {

/// `--include-filled`, `--max-depth` and `--min-confidence`.
std::vector<Parameter> stereo_pixel_flags();

/// Refuses those that `result` lacks the maps for.
void check_stereo_pixel_flags(const Path& source, const io::StoredResult& result, const Parameters& parameters);

/// A file of numbers cannot mark a pixel as filled. A picture is only looked at.
enum class Filled { if_asked, always };

/// A map of any result. In a stereo result's disparity and depth, the pixels that are left out are NaN.
io::MapStack chosen_pixels(const Export& run, const std::string& dataset, Filled filled);

}  // namespace tessera
