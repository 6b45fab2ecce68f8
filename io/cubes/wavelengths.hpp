#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/cubes/cube_file.hpp"

// How to tell wavelengths by their names and by their numbers.
namespace tessera::io {

/// Band centres and full widths at half maximum, as a file has them.
struct BandList {
  std::vector<double> wavelengths{};
  std::vector<double> widths{};
  std::string units{};
};

/// The lower-case words of a name's last part: "/a/List_CwVnir2" gives "list", "cw", "vnir" and "2".
std::vector<std::string> words_in_name(const std::string& name);

/// Nanometres = factor * value, or for a negative factor, -factor / value.
std::optional<double> factor_to_nanometres(const std::string& units);

/// As they are if `units` is no unit of length, wavenumber or frequency.
std::vector<double> to_nanometres(std::vector<double> values, const std::string& units);

/// The unit in a heading such as "Wavelength (µm)", or "".
std::string units_in_heading(const std::string& heading);

bool names_widths(const std::string& name);

/// From names such as "band 1 (418.24 Nanometers)", if each has one.
BandList wavelengths_in_names(const std::vector<std::string>& names);

/// Whether the values are 0, 1, 2, ... or 1, 2, 3, ...
bool counts_up(std::span<const double> values);

/// Whether they rise, or fall, but for a few steps back such as AVIRIS has where its spectrometers overlap.
bool is_mostly_monotonic(std::span<const double> values);

/// Whether numbers with no label are in order, and as evenly spaced as a spectrometer's bands and no spectrum is.
bool is_wavelength_grid(std::span<const double> values);

}  // namespace tessera::io
