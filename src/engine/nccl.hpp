#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/device.hpp"
#include "team/team.hpp"

namespace tessera::engine {

/// A team's NCCL communicator, in nccl_cuda.cpp. In a CPU build its constructor refuses.
///
/// Its calls are collective, and go inside `Team::together`. While they wait they heed a stop, and the failure of any
/// rank. After that, all ranks must destroy it, which aborts what is left.
class Nccl {
 public:
  Nccl(Team& team, Device& device);
  ~Nccl();

  /// Every rank needs a GPU of its own.
  void connect();

  /// After the queued work. Waits. `on_device` is left as it is, even by a failure.
  void sum(const std::int64_t* on_device, std::span<std::int64_t> sums);
  void sum(const double* on_device, std::span<double> sums);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::engine
