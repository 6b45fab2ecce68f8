#pragma once

#include <string>
#include <vector>

#include "io/array_info.hpp"

namespace tessera::io {

/// An array that could be read as a cube.
struct CubeCandidate {
  ArrayInfo array;
  Index bands;
  bool has_wavelengths;
};

/// The position among `candidates` of the one that the user named, or else of the one that is plainly the cube.
/// Otherwise the error lists the arrays, without naming the file. `forms` says what a cube would look like.
std::size_t choose_cube(const std::vector<ArrayInfo>& all, const std::vector<CubeCandidate>& candidates,
                        const std::string& named, const std::string& forms);

}  // namespace tessera::io
