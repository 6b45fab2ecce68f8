#pragma once

#include <vector>

#include "hsi/band_survey.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// The information divergence of a band's histogram from a Gaussian.
double divergence_from_gaussian(const Histogram& histogram);

/// Collective. `survey` holds the bands' ranges. Takes one pass, or several if the device cannot hold all at once.
std::vector<Histogram> band_histograms(Scene& scene, const BandSurvey& survey, const std::vector<Index>& bands);

}  // namespace tessera::hsi
