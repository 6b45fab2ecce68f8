#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tessera {
class Team;
}

namespace tessera::engine {

struct GpuShare {
  int number = 0;  ///< among the GPUs that the rank sees
  int ranks = 1;   ///< that use it

  bool operator==(const GpuShare&) const = default;
};

/// In turn, each rank takes the least used GPU that it sees. `visible` has the identities of those, rank by rank: under
/// `srun --gpus-per-task`, or with MIG, each sees one of its own, and calls it number 0.
GpuShare gpu_share(const std::vector<std::vector<std::string>>& visible, int rank);

/// Collective over all launched ranks, before the first `Device`. Settles which GPU this process takes.
void share_out_gpus(Team& world);

namespace detail {

/// What `share_out_gpus` settled, if it was called.
const std::optional<GpuShare>& settled_gpu_share();

/// From the back end. None where there is no usable GPU.
std::vector<std::string> visible_gpus();

}  // namespace detail
}  // namespace tessera::engine
