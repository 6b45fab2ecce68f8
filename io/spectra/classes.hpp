#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/spectra/spectra.hpp"

namespace tessera::io {

/// "lib.csv" or "lib.sli.csv" beside a library that is no table itself, as EnMAP-Box and VIPER Tools save its metadata.
std::optional<Path> class_table_beside(const Path& library);

/// The class of each of a library's spectra, from FILE:COLUMN of a table, which may be the library itself, or from
/// FILE:VARIABLE of a MATLAB or HDF5 file. Rows are matched by the spectra's names if a column has them, else by
/// position. Without a COLUMN, the table must leave no doubt.
std::vector<std::string> read_classes(const SpectraSource& source, const Spectra& library);

/// Likewise from the table beside the library, or else from the library's own table. Empty if neither has classes.
std::vector<std::string> find_classes(const Path& library_file, const Spectra& library);

}  // namespace tessera::io
