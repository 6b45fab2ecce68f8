#pragma once

#include <optional>
#include <vector>

#include "base/workers.hpp"
#include "hsi/plumes/spectra.hpp"

namespace tessera::hsi::plumes {

/// Each band's noise, as a floor and a part that grows with the signal, from what the other bands leave unexplained of
/// it. Each of `samples` holds the (pixel, band) values of one detector column. Nothing if they have too few pixels.
std::optional<std::vector<BandNoiseModel>> estimate_noise(std::vector<Matrix> samples, Workers& workers);

}  // namespace tessera::hsi::plumes
