#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/image.hpp"

namespace tessera::test {

/// The 66 points of a cartoon face, as x, y and z, two units wide. `smile` and `gape` run from 0 to 1.
std::vector<std::array<double, 3>> cartoon_points(double smile, double gape);

/// A picture, and the text of the file that labels it.
struct Drawing {
  Image image;
  std::string labels;
};

/// A cartoon face, with its .pts file.
Drawing draw_face(unsigned seed, bool smiles);

/// A rough square on a smooth wall, with its VOC annotation.
Drawing draw_tile(unsigned seed);

/// A part model of such squares, in OpenCV's XML.
std::string tile_model();

}  // namespace tessera::test
