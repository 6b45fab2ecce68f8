#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"

namespace tessera::io {

struct EnviDescription {
  CubeLayout layout;       ///< `bands_last` must be set for "bip" alone
  std::string interleave;  ///< "bsq", "bil" or "bip"
  double scale = 1;
  std::vector<double> wavelengths_nm;
  std::string description;
  std::string file_type = "ENVI Standard";
  std::vector<double> widths_nm{};
};

std::string envi_header_text(const EnviDescription& cube);

/// Stores whole lines, given in the cube's `layout`, at their place in the data file.
void write_envi_lines(const File& file, const EnviDescription& cube, LineRange lines, const std::byte* samples);

}  // namespace tessera::io
