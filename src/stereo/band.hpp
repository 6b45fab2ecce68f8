#pragma once

#include "stereo/matcher.hpp"
#include "team/team.hpp"

// One large pair on several ranks. Each matches a band of whole strips, so the result is that of one rank.
namespace tessera::stereo {

/// The rows [first, end) of this rank's strips, and the rows [top, bottom) that it needs for them. A rank that gets no
/// strip holds one row.
StripRows deal_band(const Work& work, const Team& team);

/// Collective. Gives each rank the winners of the rows that it holds beyond its own. Waits for the device.
void exchange_halos(Team& team, engine::Device& device, const Work& work, const Winners& winners);
/// The most host memory that this takes.
Index halo_exchange_bytes(const Work& work, const Team& team);

}  // namespace tessera::stereo
