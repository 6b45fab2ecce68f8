#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/portable.hpp"

namespace tessera {

/// Whether a launcher started this process as one of several ranks. A command that is typed in the shell of
/// `srun --pty` is alone, though it inherits the variables of a rank.
bool needs_mpi();

/// This process's number among those that the launcher started, found without MPI; 0 if it is alone.
Index launched_rank();

/// What went wrong, and its fix, if a launcher started several processes but MPI joined only `ranks`, which is one.
/// Each would then do all the work, and write the same files.
std::optional<std::string> launcher_mistake(int ranks);

/// Lets any mpirun start more ranks than there are cores, as any user, without remarks of its own. Open MPI 4, Open MPI
/// 5 and MPICH reject one another's flags for that, but ignore one another's variables.
std::map<std::string, std::string> permissive_mpirun_variables();

/// The `--mpi` of srun that the loaded MPI library speaks.
std::string srun_mpi_plugin();

/// How many cores of this host the job could use if no launcher had bound it: those of its cpuset and of Slurm's grant.
int granted_cores();

/// The name and version of the MPI library that is loaded. Does not start it.
std::string mpi_library();

}  // namespace tessera
