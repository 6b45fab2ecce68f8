#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera {
class Team;
}

namespace tessera::doctor {

struct Build {
  std::string version;
  std::string backend;
  std::string kokkos;
  std::string mpi;
  std::string hdf5;
  std::string blas;
  bool blas_has_own_threads = false;  ///< OpenBLAS's pthread build
  std::string instruction_set;
  std::map<std::string, std::string> modules;  ///< each that lies beside the program, and why it does not load, or ""
};

struct Rank {
  std::string host;
  std::vector<Index> cores;  ///< those that it may run on
  Index host_cores = 0;      ///< how many the job has on that host, whatever the binding
  Index threads = 0;
  std::string gpu;  ///< the card's model; "" on a CPU
  std::string gpu_identity;
  std::string lock_error;  ///< why it cannot lock a file in the folder; "" if it can
};

struct Trial {
  std::string error;  ///< "" if it worked
  Index bytes = 0;
  double seconds = 0;
};

/// What was seen, before any judgement.
struct Examination {
  Build build;
  std::vector<Rank> ranks;
  std::optional<std::string> launcher_mistake;
  std::string reduce = "none";
  std::string nccl_failure;  ///< why MPI took over from NCCL; "" if it did not
  Trial reduction;
  Path folder;
  Trial write;
};

Build describe_build();

/// Collective; the same on all ranks. Leaves nothing in `folder`.
Examination examine(Team& team, const Path& folder);

}  // namespace tessera::doctor
