#pragma once

#include <string>
#include <vector>

#include "io/cubes/cube_file.hpp"

// Parts of an open cube. They stream as the cube does.
namespace tessera::io {

/// In the order of gdal_translate's -srcwin.
struct PixelWindow {
  Index first_sample;
  Index first_line;
  Index samples;
  Index lines;
};

/// From the words of --window; nothing if there are none.
std::optional<PixelWindow> parse_window(const std::vector<std::string>& words);

void cut_window(CubeFile& file, const PixelWindow& window);

/// Makes no-data of each pixel where `mask`, a single band of the same size, is 0 or no-data.
void apply_mask(Cube& cube, const Cube& mask);

/// A single band of any raster, or a MATLAB or HDF5 matrix.
Cube open_mask(const Path& path, const std::string& variable);

/// The ends of "1340-1460" or "1.34-1.46", in nanometres.
std::pair<double, double> parse_wavelength_range(std::string word);

/// Flags the bands from `min_nm` to `max_nm`.
void flag_wavelengths(Cube& cube, double min_nm, double max_nm);

/// One band of some lines, with NaN for no-data.
std::vector<double> read_band(const Cube& cube, LineRange lines, Index band);

}  // namespace tessera::io
