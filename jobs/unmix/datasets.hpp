#pragma once

#include <string>
#include <vector>

#include "engine/result.hpp"
#include "hsi/unmixer.hpp"
#include "io/cubes/cube_file.hpp"

// The datasets of an unmixing result, which `synth` shares for its truth.
namespace tessera {

/// /band, /wavelength and any /fwhm, for the listed positions in the file.
Dimension add_bands(engine::Result& file, const Cube& cube, const std::vector<Index>& bands);

/// Everything from /mean to /selected_bands. `selected` holds positions in the file; its dimension is returned.
Dimension add_statistics(engine::Result& file, const Dimension& band, const hsi::Statistics& statistics,
                         const hsi::StatisticsSettings& settings, const std::vector<Index>& selected);

/// /endmembers, and /endmember_name if there are names.
Dimension add_endmembers(engine::Result& file, const Dimension& band, const Matrix& spectra,
                         const std::vector<std::string>& names);

void add_lookup(engine::Result& file, const io::MapLookup& lookup);

ArraySpec abundances_spec(const Dimension& endmember, const Dimension& y, const Dimension& x);

}  // namespace tessera
