#pragma once

#include <string>
#include <vector>

#include "base/image.hpp"
#include "tests/support/program.hpp"

namespace tessera::test {

/// Noise over the whole range of an integer type.
Image random_image(ImageLayout layout, unsigned seed);

Image grey_image(ImageSize size, const std::vector<std::uint8_t>& levels);

/// All samples, whatever their type.
std::vector<double> samples_of(const Image& image);

/// A binary PGM or PPM file.
std::string as_pnm(const Image& image);

/// Runs FFmpeg's program, an encoder that is not ours, and throws unless it succeeds.
void ffmpeg(const Words& arguments);

}  // namespace tessera::test
