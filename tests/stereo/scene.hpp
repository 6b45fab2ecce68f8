#pragma once

#include <string>

#include "tests/stereo/reference.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/images.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {

/// Texture at disparity `far`, with a box at `near` in its middle third, a featureless band, and a little noise.
GreyPair box_scene(ImageSize size, int far, int near, unsigned seed = 1);

/// Writes left/NAME.pgm and right/NAME.pgm, and returns their paths.
Words write_pair(const InFolder& test, const GreyPair& pair, const std::string& name = "0");

/// A dataset of a result, with `no_disparity` for NaN.
std::vector<double> map_in(const std::string& result, const std::string& dataset = "disparity");

/// Runs a job, which must exit with `code`, into `result`, and returns its summary.
Json run_into(const std::string& result, const Words& arguments, int ranks = 1, int code = 0);

/// What a job says as it exits 2. It must leave no file behind.
std::string refusal_in(const InFolder& test, const Words& arguments, int ranks = 1);

}  // namespace tessera::test
