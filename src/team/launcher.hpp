#pragma once

#include <optional>
#include <string>

namespace tessera {

/// Whether an MPI launcher started this process.
bool under_launcher();

/// What went wrong, and its fix, if a launcher started several processes but MPI joined only `ranks`, which is one.
/// Each would then do all the work, and write the same files.
std::optional<std::string> launcher_mistake(int ranks);

/// How many cores of this host the job could use if no launcher had bound it: those of its cpuset and of Slurm's grant.
int granted_cores();

/// The name and version of the MPI library that is loaded. Does not start it.
std::string mpi_library();

}  // namespace tessera
