#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/timers.hpp"
#include "engine/buffer.hpp"
#include "engine/nccl.hpp"

namespace tessera::engine {

enum class Reduce { automatic, nccl, mpi };

/// Sums device buffers over a team: with NCCL when each rank has a GPU of its own, else with MPI on the host.
class Reducer {
 public:
  /// Collective.
  Reducer(Team& team, Device& device);

  /// Collective. Sets the way for the sums that follow, and makes the NCCL communicator if it is first needed now.
  void choose(Reduce asked);
  /// "nccl", "mpi", or "none" for a team of one that was not told which to use.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool shares_gpu() const { return shares_gpu_; }

  /// Collective. The sum of `values` over the team, on the host of every rank. May overwrite `values`.
  template <class T>
  std::vector<T> sum(Buffer<T>& values, Timers& timers) {
    device_.wait("engine: a reduction is timed without the kernels before it");
    const Timers::Busy busy(timers, Activity::reduce);
    const bool on_device = name_ == "nccl";
    if (on_device) nccl_->sum(values.data(), values.size());
    auto sums = values.download(device_);
    if (!on_device) team_.sum(std::span(sums));
    return sums;
  }

 private:
  Team& team_;
  Device& device_;
  bool shares_gpu_;
  std::string name_ = "none";
  std::optional<Nccl> nccl_;
};

}  // namespace tessera::engine
