#pragma once

#include "base/arrays.hpp"
#include "base/image.hpp"
#include "io/array_file.hpp"

// How the readers see arrays in memory.
namespace tessera::io {

/// As the netCDF-4 file that would hold them.
ArrayFile as_array_file(const Path& path, const std::shared_ptr<const ArraySet>& set);

/// `name` starts with a slash.
const Array& array_named(const ArraySet& set, const std::string& name);

/// The errors of these two do not name the input.
Image as_image(const ArraySet& set, bool header_only);
std::string as_table_text(const ArraySet& set);

}  // namespace tessera::io
