#pragma once

#include <condition_variable>
#include <mutex>

#include "base/portable.hpp"

namespace tessera {

/// Lends memory in the order of the turns, so that the item that is used next never waits for a later one.
class MemoryGate {
 public:
  explicit MemoryGate(Index bytes) : bytes_(bytes) {}

  /// `bytes` are at most the gate's own. False once the gate is closed.
  bool enter(Index turn, Index bytes) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || (turn == next_turn_ && lent_ + bytes <= bytes_); });
    ++next_turn_;
    lent_ += bytes;
    changed_.notify_all();
    return !closed_;
  }

  void leave(Index bytes) {
    const std::scoped_lock lock(mutex_);
    lent_ -= bytes;
    changed_.notify_all();
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Index bytes_;
  Index lent_ = 0;
  Index next_turn_ = 0;
  bool closed_ = false;
};

}  // namespace tessera
