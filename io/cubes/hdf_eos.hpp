#pragma once

#include "base/georeference.hpp"
#include "io/array_file.hpp"

// What HDF-EOS5 says of its fields in the text StructMetadata.0.
namespace tessera::io {

/// Empty for an array that is no such field.
std::vector<std::string> hdf_eos_axis_names(const ArrayFile& file, const std::string& array);

/// For a field of a grid. The projection is known for UTM, latitude and longitude, and a grid with an `epsg_code`.
std::optional<Georeference> hdf_eos_place(const ArrayFile& file, const std::string& array, Index lines, Index samples);

}  // namespace tessera::io
