#pragma once

#include "jobs/stereo/recording.hpp"
#include "stereo/matcher.hpp"

namespace tessera {

std::vector<Parameter> stereo_parameters();

/// What the parameters and the calibration ask for. Refuses settings that do not go together.
stereo::Work stereo_work(const Parameters& parameters, const ImageLayout& side);

}  // namespace tessera
