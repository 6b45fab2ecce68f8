#include "engine/reducer.hpp"

#include <set>

namespace tessera::engine {
namespace {

bool any_gpu_is_shared(Team& team, const Device& device) {
  if (!Device::is_gpu()) return false;
  const auto identities = team.gather(device.identity());
  return std::set(identities.begin(), identities.end()).size() < identities.size();
}

}  // namespace

Reducer::Reducer(Team& team, Device& device)
    : team_(team), device_(device), shares_gpu_(any_gpu_is_shared(team, device)) {}

void Reducer::choose(Reduce asked) {
  if (asked == Reduce::nccl && shares_gpu_) {
    throw InputError("--reduce nccl needs a GPU for each rank, but ranks share one; start fewer ranks, or use mpi");
  }
  const bool automatic = asked == Reduce::automatic;
  if (automatic && team_.size() == 1) {
    name_ = "none";
  } else if (asked == Reduce::nccl || (automatic && Device::is_gpu() && !shares_gpu_)) {
    if (!nccl_) nccl_.emplace(team_, device_);
    name_ = "nccl";
  } else {
    name_ = "mpi";
  }
}

}  // namespace tessera::engine
