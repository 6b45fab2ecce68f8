#pragma once

#include <string>
#include <vector>

#include "base/portable.hpp"

namespace tessera {

/// A rank's place on its node, and its share of it.
struct Placement {
  int local_rank = 0;
  int local_ranks = 1;
  int threads = 1;
  bool shares_cores = false;  ///< the ranks that may run on its cores have more threads than it has cores
};

/// The cores that this process may run on.
std::vector<int> allowed_cores();

/// Shares the node's cores out; `cores_of_ranks` holds each local rank's `allowed_cores`. OMP_NUM_THREADS overrides.
Placement place_rank(int local_rank, const std::vector<std::vector<int>>& cores_of_ranks);

/// The memory that all ranks of this node may use together: the least of its RAM, a cgroup's limit and Slurm's grant.
Index node_memory_bytes();

std::string host_name();

/// The variable's text, or "" if it is not set.
std::string environment(const char* name);

}  // namespace tessera
