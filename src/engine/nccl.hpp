#pragma once

#include <cstdint>
#include <memory>

#include "engine/device.hpp"
#include "team/team.hpp"

namespace tessera::engine {

/// A team's NCCL communicator, in nccl_cuda.cpp. In a CPU build its constructor refuses.
class Nccl {
 public:
  /// Collective. Every rank needs a GPU of its own.
  Nccl(Team& team, Device& device);
  ~Nccl();

  /// Collective; in place in device memory, after the queued work. Waits.
  void sum(std::int64_t* values, Index count);
  void sum(double* values, Index count);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::engine
