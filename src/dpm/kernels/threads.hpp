#pragma once

#include "engine/device.hpp"

namespace tessera::dpm {

/// Whether a device like this, but of one core, runs all of a scan's kernels without calling Kokkos, and so on any
/// thread.
bool runs_on_any_thread(const engine::Device& device);

}  // namespace tessera::dpm
