#pragma once

#include <functional>

#include "hsi/pixel_screen.hpp"

namespace tessera::hsi {

/// Only those that would catch some pixel of the tally. `sample` gives (pixel, band) scaled values, and `is_noisy`
/// says whether equal values are a coincidence. Each is called only if needed, and alike on all ranks.
ValueLimits find_value_limits(const Cube& cube, const Moments& moments, const ScreenTally& tally,
                              const std::function<Matrix()>& sample, const std::function<bool()>& is_noisy);

/// Whether that could give any limit, whatever the moments of the `bands` are.
bool may_need_limits(const Cube& cube, Index bands, const ScreenTally& tally, const std::function<Matrix()>& sample);

/// The value that this share of them lies below.
double quantile(std::vector<double> values, double share);

}  // namespace tessera::hsi
