#pragma once

#include "jobs/stereo/recording.hpp"
#include "stereo/matcher.hpp"

namespace tessera {

std::vector<Parameter> stereo_parameters();

struct StereoRequest {
  stereo::Work work;
  bool finds_range = false;                      ///< the disparities of `work` are only the fewest that may be found
  std::optional<stereo::Rig> equidistant_rig{};  ///< the other reading, where the calibration leaves its model open
};

/// What the parameters and the calibration ask for. Refuses settings that do not go together.
StereoRequest stereo_request(const Parameters& parameters, const ImageLayout& side);

/// The calibration's files.
std::vector<Path> calibration_files(const Parameters& parameters);

}  // namespace tessera
