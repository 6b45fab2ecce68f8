#pragma once

#include <memory>
#include <string>

#include "base/portable.hpp"
#include "team/node.hpp"

namespace tessera::engine {

/// Which of a kernel's versions runs, where it has a tuned twin.
enum class Kernels { tuned, portable };

/// Where a rank computes: its GPU in a CUDA build, else its cores. Work is queued in order, and may finish after the
/// call that queued it returns. Kernel files get the Kokkos instance from "engine/exec.hpp"; this header is free of it.
class Device {
 public:
  struct State;

  /// Takes the GPU of the node-local rank. The first device of a process starts Kokkos, which then runs until exit.
  explicit Device(const Placement& placement, Kernels kernels = Kernels::tuned);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  static bool is_gpu();
  /// "cuda" or "openmp".
  static std::string backend();
  /// The card's model, or "CPU".
  [[nodiscard]] const std::string& name() const;
  /// Tells GPUs apart across nodes; empty on a CPU.
  [[nodiscard]] const std::string& identity() const;
  /// This rank's share of the GPU memory that was free at the start; 0 on a CPU.
  [[nodiscard]] Index spare_bytes() const;
  /// The `cudaStream_t` that work is queued on; null on a CPU.
  [[nodiscard]] void* stream() const;
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] Kernels kernels() const { return kernels_; }
  void use(Kernels kernels) { kernels_ = kernels; }
  [[nodiscard]] State& state() const { return *state_; }

  void wait(const char* reason);
  void zero(void* on_device, Index bytes);
  /// Queued; `on_host`, unless pinned, may be reused at once.
  void upload(void* on_device, const void* on_host, Index bytes);
  /// Waits for all queued work and for the copy.
  void download(void* on_host, const void* on_device, Index bytes);
  /// Copies beside the queued work, and waits for the copy alone.
  void upload_alongside(void* on_device, const void* on_host, Index bytes);
  void download_alongside(void* on_host, const void* on_device, Index bytes);

  /// Work queued between these two calls counts towards `take_timed_seconds`, which waits for it and starts anew.
  void start_timing();
  void stop_timing();
  double take_timed_seconds();

 private:
  int threads_;
  Kernels kernels_;
  std::unique_ptr<State> state_;
};

/// Goes around a kernel that has a tuned twin, whichever of them runs. It is a region to Kokkos's profiling tools, by
/// which bench/twin_gains.py compares the two. `name` is "subject::step".
class TwinRegion {
 public:
  TwinRegion(const Device& device, const char* name);
  TwinRegion(const TwinRegion&) = delete;
  TwinRegion& operator=(const TwinRegion&) = delete;
  ~TwinRegion();

 private:
  const Device& device_;
};

/// Counts the work queued in its lifetime as the device's compute time.
class TimedWork {
 public:
  explicit TimedWork(Device& device) : device_(device) { device_.start_timing(); }
  TimedWork(const TimedWork&) = delete;
  TimedWork& operator=(const TimedWork&) = delete;
  ~TimedWork() { device_.stop_timing(); }

 private:
  Device& device_;
};

}  // namespace tessera::engine
