#include "engine/reducer.hpp"

#include <set>

namespace tessera::engine {
namespace {

bool differs_on_every_rank(Team& team, const std::string& own) {
  const auto all = team.gather(own);
  return std::set(all.begin(), all.end()).size() == all.size();
}

}  // namespace

Reducer::Reducer(Team& team, Device& device)
    : team_(team),
      device_(device),
      shares_gpu_(Device::is_gpu() && !differs_on_every_rank(team, device.identity())),
      // NCCL takes ranks of different NCCL_HOSTID for different hosts, which lets tests run it on one card.
      suits_nccl_(!shares_gpu_ || differs_on_every_rank(team, device.identity() + environment("NCCL_HOSTID"))) {}

void Reducer::choose(Reduce asked) {
  if (asked == Reduce::nccl && !suits_nccl_) {
    throw InputError("--reduce nccl needs a GPU for each rank, but ranks share one; start fewer ranks, or use mpi");
  }
  asked_ = asked;
  const bool automatic = asked == Reduce::automatic;
  if (automatic && team_.size() == 1) {
    name_ = "none";
  } else if (automatic && !nccl_failure_.empty()) {
    fall_back_to_mpi();
  } else if (asked == Reduce::nccl || (automatic && Device::is_gpu() && suits_nccl_)) {
    name_ = "nccl";
    if (!nccl_) try_nccl([&] { nccl_.emplace(team_, device_).connect(); });
  } else {
    name_ = "mpi";
  }
}

bool Reducer::try_nccl(const std::function<void()>& call) {
  // A failure from before is none of NCCL's.
  team_.agree();
  try {
    team_.together(call);
    return true;
  } catch (const Error& error) {
    nccl_.reset();
    if (error.code() != ExitCode::failure) throw;
    if (asked_ == Reduce::nccl) throw SystemError(std::string(error.what()) + "; --reduce mpi avoids NCCL");
    nccl_failure_ = error.what();
    fall_back_to_mpi();
    return false;
  }
}

void Reducer::fall_back_to_mpi() {
  name_ = "mpi";
  team_.warn("sums over ranks went through MPI, since " + nccl_failure_);
}

}  // namespace tessera::engine
