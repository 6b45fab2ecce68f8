#pragma once

#include <string>
#include <vector>

#include "hsi/unmixer.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/result/result_file.hpp"

// The datasets of an unmixing result, which `synth` shares for its truth.
namespace tessera {

/// /band, /wavelength and any /fwhm, for the listed positions in the file.
io::Dimension add_bands(io::ResultFile& file, const Cube& cube, const std::vector<Index>& bands);

/// Everything from /mean to /selected_bands. `selected` holds positions in the file; its dimension is returned.
io::Dimension add_statistics(io::ResultFile& file, const io::Dimension& band, const hsi::Statistics& statistics,
                             const hsi::StatisticsSettings& settings, const std::vector<Index>& selected);

/// /endmembers, and /endmember_name if there are names.
io::Dimension add_endmembers(io::ResultFile& file, const io::Dimension& band, const Matrix& spectra,
                             const std::vector<std::string>& names);

void add_lookup(io::ResultFile& file, const io::MapLookup& lookup);

io::ArraySpec abundances_spec(const io::Dimension& endmember, const io::Dimension& y, const io::Dimension& x);

}  // namespace tessera
