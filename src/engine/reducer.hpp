#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/timers.hpp"
#include "engine/buffer.hpp"
#include "engine/nccl.hpp"

namespace tessera::engine {

enum class Reduce { automatic, nccl, mpi };

/// Sums device buffers over a team: with NCCL when each rank has a GPU of its own, else with MPI on the host. Unless
/// NCCL was asked for, MPI takes over for good when it fails, and the summary warns of that.
class Reducer {
 public:
  /// Collective.
  Reducer(Team& team, Device& device);

  /// Collective. Sets the way for the sums that follow, and makes the NCCL communicator if it is first needed now.
  void choose(Reduce asked);
  /// "nccl", "mpi", or "none" for a team of one that was not told which to use.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool shares_gpu() const { return shares_gpu_; }
  /// Why MPI took over from NCCL, or "".
  [[nodiscard]] const std::string& nccl_failure() const { return nccl_failure_; }

  /// Collective. The sum of `values` over the team, on the host of every rank.
  template <class T>
  std::vector<T> sum(Buffer<T>& values, Timers& timers) {
    device_.wait("engine: a reduction is timed without the kernels before it");
    const Timers::Busy busy(timers, Activity::reduce);
    if (name_ == "nccl") {
      std::vector<T> sums(values.size());
      if (try_nccl([&] { nccl_->sum(values.data(), std::span(sums)); })) return sums;
    }
    auto sums = values.download(device_);
    team_.sum(std::span(sums));
    return sums;
  }

 private:
  /// Collective. Returns false, on all ranks, if MPI has to take over.
  bool try_nccl(const std::function<void()>& call);
  void fall_back_to_mpi();

  Team& team_;
  Device& device_;
  bool shares_gpu_;
  bool suits_nccl_;
  Reduce asked_ = Reduce::automatic;
  std::string name_ = "none";
  std::string nccl_failure_;
  std::optional<Nccl> nccl_;
};

}  // namespace tessera::engine
