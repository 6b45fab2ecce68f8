#pragma once

#include <vector>

#include "base/cube.hpp"

namespace tessera::io {

/// Makes a cube's values (stored * gain + offset) / scale, with the scale that it has. Each list has no entry, one for
/// all bands, or one for each. A band whose gain is 0 is flagged. Errors do not name the file.
void set_gains(Cube& cube, std::vector<double> gains, std::vector<double> offsets);

}  // namespace tessera::io
