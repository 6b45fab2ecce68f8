#pragma once

#include "io/array_file.hpp"
#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// A PRISMA product's VNIR and SWIR cubes as one, or the one that `variable` names, with bands in ascending order and
/// without those that were not acquired. Nothing for another file, or if `variable` names something else.
std::optional<CubeFile> open_prisma(const ArrayFile& file, const std::string& variable);

}  // namespace tessera::io
