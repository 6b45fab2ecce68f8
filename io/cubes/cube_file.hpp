#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"
#include "base/georeference.hpp"

namespace tessera::io {

constexpr Index max_bands = 8192;
/// VCA packs a pixel's index into 32 bits.
constexpr Index max_pixels = Index{1} << 32;
constexpr Index max_line_bytes = Index{1} << 30;

struct CubeRequest {
  Path path;
  std::string variable{};          ///< empty to find the only array that could be the cube
  std::optional<double> scale{};   ///< overrides the file's
  std::string band_axis = "auto";  ///< of an HDF5 dataset: "first", "middle" or "last"
  bool header_only = false;        ///< `Cube::read` will not be called
  Path scratch_folder = ".";       ///< where a MATLAB array is unpacked
  Index memory_bytes = 256 * mebibyte;
};

/// For a swath: a map grid, and which pixel shows each of its cells.
struct MapLookup {
  Georeference grid;
  Index lines;
  Index samples;
  /// Each cell's line or sample in the cube, or NaN.
  std::function<std::vector<float>(bool of_lines)> read;
};

struct CubeFile {
  Cube cube;
  std::string format;      ///< "ENVI", "MATLAB", "HDF5", or GDAL's name for it
  std::string interleave;  ///< "bsq", "bil" or "bip", or the order of an array's axes
  std::string variable;
  bool is_library = false;  ///< an ENVI spectral library: each line is a spectrum
  std::optional<Georeference> place;
  std::optional<MapLookup> lookup;
  std::vector<std::string> warnings;
};

CubeFile open_cube(const CubeRequest& request);

/// The files that make up the cube at `path`, as far as they exist. Reads none of them.
std::vector<Path> cube_files(const Path& path);

/// Refuses a layout that is empty or past the limits above. The message does not name the file.
void check_limits(const CubeLayout& layout);

/// Sets a cube's wavelengths, in nanometres if `units` names a unit of length, wavenumber or frequency.
void set_wavelengths(CubeFile& file, std::vector<double> values, const std::string& units);

/// Wavelengths that differ by no more than this are the same.
constexpr double wavelength_tolerance_nm = 0.1;

/// For wavelengths of no stated unit: those that all lie below 100 are micrometres.
std::vector<double> in_nanometres(std::vector<double> wavelengths);

/// Sets the cube's place from ENVI's `map info`, or warns why not.
void set_map_info(CubeFile& file, const std::string& map_info, const std::string& wkt);

/// Whether an array's or a column's name says that it holds wavelengths.
bool names_wavelengths(const std::string& name);

}  // namespace tessera::io
