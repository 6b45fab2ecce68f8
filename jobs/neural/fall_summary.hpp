#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "nn/events.hpp"

namespace tessera {

/// The summary's counts of windows and events, in words.
std::string describe_events(const Json& summary);
/// Adds a warning if the network's answers depend on how the sensor is worn.
void warn_of_frame(nn::Frame frame, Json& summary);

/// The summary's figures of a comparison with labels, and the same in words.
Json tally_fields(const nn::FallTally& tally);
std::string describe_tally(const Json& fields);
/// The names of those figures, as a campaign's `[select]` takes them.
std::vector<std::string> tally_figures(const std::string& prefix);

}  // namespace tessera
