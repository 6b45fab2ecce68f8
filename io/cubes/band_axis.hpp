#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// The axis, of three, that the user's word names; nothing for "auto".
std::optional<Index> band_axis_asked(const std::string& word);

/// The one axis that is `length` long, if there is only one.
std::optional<Index> only_axis_of_length(const std::vector<Index>& shape, Index length);

/// The `interleave` of a TIFF whose pages are taken as bands.
constexpr auto by_pages = "a page for each band";

/// Refuses such a TIFF if the user's word, or else its samples, say that the pages are no bands.
void check_pages_are_bands(const Cube& cube, const std::string& word);

/// For an array with no labels: refuses it unless its shape or its samples plainly have the bands last.
void check_bands_are_last(const CubeFile& file);

}  // namespace tessera::io
