#pragma once

#include <memory>

#include "base/job.hpp"
#include "engine/store.hpp"

namespace tessera::io {

/// The version of the layout that this build writes, and the newest that it reads.
constexpr Index result_format_version = 1;

/// Collective. The task's HDF5 file, which has a temporary name until it is whole. Several ranks write through MPI-IO.
std::unique_ptr<engine::Store> result_file(Team& team, const Task& task);

}  // namespace tessera::io
