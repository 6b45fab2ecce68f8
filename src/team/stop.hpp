#pragma once

#include <atomic>
#include <memory>

#include "base/error.hpp"

namespace tessera {

/// What a process or a team throws as it stops.
inline Error stop_error() { return {ExitCode::stopped, "stopped by a signal, with work left"}; }

/// Asks work to stop. Copies share one flag, which any thread or a signal handler may set.
class StopFlag {
 public:
  /// 0 withdraws the request.
  void set(int signal) const { *signal_ = signal; }
  /// The signal that asked for the stop, or 0.
  [[nodiscard]] int signal() const { return *signal_; }
  /// For long work between collective calls. One rank that throws stops its whole team.
  void throw_if_set() const {
    if (signal() != 0) throw stop_error();
  }

 private:
  std::shared_ptr<std::atomic<int>> signal_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace tessera
