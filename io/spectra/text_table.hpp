#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/matrix.hpp"

namespace tessera::io {

/// The numbers of a table of spectra, apart from its titles, names, remarks, wavelengths and running numbers.
struct TextTable {
  Matrix values;
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  std::vector<double> wavelengths;
  std::optional<bool> spectra_are_rows;  ///< where the labels show it
  std::string wavelength_heading{};
};

/// `known_wavelengths` are the cube's, which are recognised without a label. Errors do not name the file.
TextTable parse_text_table(std::string_view text, const std::vector<double>& known_wavelengths);

}  // namespace tessera::io
