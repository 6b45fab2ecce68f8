#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"

namespace tessera::io {

constexpr Index most_bands = 8192;
/// VCA packs a pixel's index into 32 bits.
constexpr Index most_pixels = Index{1} << 32;
constexpr Index most_line_bytes = Index{1} << 30;

struct CubeRequest {
  Path path;
  std::string variable{};          ///< empty to find the only array that could be the cube
  std::optional<double> scale{};   ///< overrides the file's
  std::string band_axis = "auto";  ///< of an HDF5 dataset: "first", "middle" or "last"
  bool header_only = false;        ///< `Cube::read` will not be called
  Path scratch_folder = ".";       ///< where a MATLAB array is unpacked
  Index memory_bytes = 256 * mebibyte;
};

struct CubeFile {
  Cube cube;
  std::string format;      ///< "ENVI", "MATLAB" or "HDF5"
  std::string interleave;  ///< "bsq", "bil" or "bip", or the order of an array's axes
  std::string variable;
  bool is_library = false;  ///< an ENVI spectral library: each line is a spectrum
  std::vector<std::string> warnings;
};

CubeFile open_cube(const CubeRequest& request);

/// The files that make up the cube at `path`, as far as they exist. Reads none of them.
std::vector<Path> cube_files(const Path& path);

/// Refuses a layout that is empty or past the limits above. The message does not name the file.
void check_limits(const CubeLayout& layout);

/// Sets a cube's wavelengths, in nanometres if `units` names a unit of length, wavenumber or frequency.
void set_wavelengths(CubeFile& file, std::vector<double> values, const std::string& units);

/// Whether an array's or a column's name says that it holds wavelengths.
bool names_wavelengths(const std::string& name);

}  // namespace tessera::io
