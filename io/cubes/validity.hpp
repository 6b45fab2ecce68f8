#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// Makes `cube` give its `no_data` for each invalid sample, and says whether reading now takes a step for that.
/// Where every value of an integer type could be data, the cube gets the next wider one, so that none is lost.
bool mark_invalid(Cube& cube, Validity validity);

}  // namespace tessera::io
