#pragma once

#include <vector>

#include "hsi/noise.hpp"
#include "hsi/pixel_screen.hpp"

// Which bands do more harm than good. Each list holds positions in the file, ascending.
namespace tessera::hsi {

/// Whether water vapour absorbs strongly at this wavelength.
bool is_in_vapour_band(double nm);

/// Those of `bands` that so many pixels lack that dropping them keeps more values than dropping the pixels would.
std::vector<Index> often_missing_bands(const std::vector<Index>& bands, const ScreenTally& tally);

/// Bands whose noise is far above the others', and rivals their signal, as where water vapour lets no light through;
/// and the spikes that an atmospheric correction leaves at the edges of such bands.
std::vector<Index> noise_bands(const Moments& moments, const BandNoise& noise, const Cube& cube);

/// Whether an integer cube's noise is what rounding to whole numbers alone would give.
bool is_only_rounding(const Cube& cube, const Moments& moments, const BandNoise& noise);

/// Whether the pixels hold more noise than rounding gives, so that no two measurements could be the same.
bool has_noise(const Moments& moments, const BandNoise& noise, const Cube& cube);

}  // namespace tessera::hsi
