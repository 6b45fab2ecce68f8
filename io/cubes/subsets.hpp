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

/// Likewise from the words of --shape and of --valid-range.
std::optional<ImageShape> parse_shape(const std::vector<std::string>& words);
std::optional<std::pair<double, double>> parse_valid_range(const std::vector<std::string>& words);

/// From 0, with both ends.
struct BandRange {
  Index first;
  Index last;
};

/// From the words of --use-bands, such as "2-102" and "113".
std::vector<BandRange> parse_band_ranges(const std::vector<std::string>& words);

/// Flags the bands that lie in none of `ranges`.
void flag_other_bands(Cube& cube, const std::vector<BandRange>& ranges);

/// The ends of "1340-1460" or "1.34-1.46", in nanometres.
std::pair<double, double> parse_wavelength_range(std::string word);

/// Flags the bands from `min_nm` to `max_nm`.
void flag_wavelengths(Cube& cube, double min_nm, double max_nm);

/// One band of some lines, with NaN for no-data.
std::vector<double> read_band(const Cube& cube, LineRange lines, Index band);

}  // namespace tessera::io
