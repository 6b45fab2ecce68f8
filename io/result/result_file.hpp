#pragma once

#include <memory>

#include "base/job.hpp"
#include "engine/store.hpp"

namespace tessera::io {

/// Collective. The task's HDF5 file, which has a temporary name until it is whole. Several ranks write through MPI-IO.
std::unique_ptr<engine::Store> result_file(Team& team, const Task& task);

}  // namespace tessera::io
