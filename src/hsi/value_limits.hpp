#pragma once

#include <functional>

#include "hsi/pixel_screen.hpp"

namespace tessera::hsi {

/// Only those that would catch some pixel of the tally. `sample` gives (pixel, band) scaled values, and `is_noisy`
/// says whether equal values are a coincidence. Each is called only if needed, and alike on all ranks.
ValueLimits find_value_limits(const Cube& cube, const Moments& moments, const ScreenTally& tally,
                              const std::function<Matrix()>& sample, const std::function<bool()>& is_noisy);

}  // namespace tessera::hsi
