#pragma once

#include <vector>

#include "hsi/band_survey.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// Collective. The information divergence of each band's histogram from a Gaussian (the thesis's eq. 3.26).
/// `survey` holds the bands' ranges. Takes one pass, or several if the histograms do not fit in memory at once.
std::vector<double> information_divergence(Scene& scene, const BandSurvey& survey, const std::vector<Index>& bands);

}  // namespace tessera::hsi
