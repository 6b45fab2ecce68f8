#pragma once

#include "app/doctor/examination.hpp"
#include "engine/reducer.hpp"

// Each is collective, and throws on any rank that sees it fail.
namespace tessera::doctor {

/// Sums a buffer of the device over the team, as jobs do, and checks every value.
Trial try_reduction(Team& team, engine::Device& device, engine::Reducer& reducer);

/// Every rank opens a file that the first has made in `folder`. Returns why this rank cannot lock it, or "".
std::string try_locks(Team& team, const Path& folder);

/// Writes a result into `folder` from all ranks, as jobs do. Each rank then reads back what another wrote.
Trial try_write(Team& team, const Path& folder);

}  // namespace tessera::doctor
