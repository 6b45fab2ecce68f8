#pragma once

#include <span>

#include "io/spectra/text_table.hpp"

namespace tessera::io {

/// Whether numbers under this name, which may be "", can only be wavelengths. `known` are the cube's.
bool are_wavelengths(std::span<const double> values, const std::string& name, const std::vector<double>& known);

/// Takes out of a table the rows or columns that are no spectra: wavelengths, widths, running numbers, classes and
/// positions. Errors do not name the file.
void take_labels(TextTable& table, const std::vector<double>& known_wavelengths);

}  // namespace tessera::io
