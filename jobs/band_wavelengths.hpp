#pragma once

#include <span>
#include <string>

#include "base/cube.hpp"
#include "base/json.hpp"

// The wavelengths of the bands that a summary names. Bands are positions in the cube's file.
namespace tessera {

/// One for each band, in nanometres; none if the cube has none.
std::vector<double> wavelengths_nm(const Cube& cube, std::span<const Index> bands);

/// The first and the last wavelength of each run of ascending `bands`, one after another.
std::vector<double> wavelengths_of_runs_nm(const Cube& cube, std::span<const Index> bands);

/// Sets the summary's `wavelength_range_nm` to the shortest and the longest of the bands `used`, if they are known.
void set_wavelength_range(Json& summary, const Cube& cube, std::span<const Index> used);

/// Sets one cause of the summary's `dropped_because`, and of its `dropped_wavelengths_nm`.
void set_dropped(Json& summary, const std::string& cause, const Cube& cube, const std::vector<Index>& bands);

/// "4 (439 nm), 96-115 (1304-1483 nm)", for ascending `bands` and their `wavelengths_of_runs_nm`, which may be none.
std::string describe_bands(std::span<const Index> bands, std::span<const double> run_ends_nm);

/// " (400-2500 nm)", or "" if the summary has no `wavelength_range_nm`.
std::string describe_wavelength_range(const Json& summary);

}  // namespace tessera
