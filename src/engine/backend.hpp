#pragma once

#include <memory>
#include <string>

#include "base/portable.hpp"
#include "team/node.hpp"

// What Kokkos does not offer, in backend_host.cpp or backend_cuda.cpp.
namespace tessera::engine::detail {

struct Card {
  int number = 0;
  std::string name;
  std::string identity;
  Index spare_bytes = 0;
};

Card choose_card(const Placement& placement);

/// Lets the GPU copy to and from this host memory by itself, until `unpin`. Returns whether it could.
bool pin(void* data, Index bytes);
void unpin(void* data);

/// Adds up the time that the work between each `start` and `stop` took on a stream.
class StreamClock {
 public:
  explicit StreamClock(void* stream);
  ~StreamClock();
  void start();
  void stop();
  double take_seconds();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::engine::detail
