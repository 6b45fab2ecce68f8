#pragma once

#include <string>

#include "base/json.hpp"
#include "hsi/unmixer.hpp"

namespace tessera {

/// The `dropped_bands` and `dropped_because` fields.
Json dropped_fields(const hsi::DroppedBands& dropped);

/// A line for each reason why bands were dropped, from those fields.
std::string describe_dropped(const Json& summary);

/// The `pixels_left_out` and `pixels_with_gaps_filled` fields.
Json screened_fields(const hsi::ScreenedPixels& pixels);

std::string describe_unmixing(const Json& summary);

/// What `unmix` and `pool` both report, and the same in words, with any endmembers.
Json statistics_fields(const Cube& cube, const hsi::Statistics& statistics, const Parameters& parameters);
std::string describe_findings(const Json& summary);

}  // namespace tessera
