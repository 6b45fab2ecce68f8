#pragma once

#include "base/portable.hpp"

namespace tessera::engine {

/// Copies to the device of the thread that made it, from threads that may not call Kokkos.
class Uploader {
 public:
  Uploader();
  /// Runs beside the queued work, and waits for the copy alone.
  void upload(void* on_device, const void* pinned, Index bytes) const;

 private:
  [[maybe_unused]] int card_ = 0;
};

}  // namespace tessera::engine
