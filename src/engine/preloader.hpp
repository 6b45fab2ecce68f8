#pragma once

#include <array>
#include <future>
#include <optional>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"
#include "engine/tiles.hpp"

namespace tessera::engine {

/// Reads the next task's cube while the present one is worked on. Take it from `Context::kept`.
class Preloader {
 public:
  /// Taken before a cube is opened, so that any later change shows.
  using StampedFiles = std::vector<std::pair<Path, FileStamp>>;
  static StampedFiles stamp(const std::vector<Path>& files);

  explicit Preloader(Context& context) : context_(context) {}

  /// For a lone rank, and a cube that takes a small part of the budget: starts to read it into pinned memory, and on
  /// to the GPU. Returns whether it did. Leaves alone what `take` last gave. `cube.read` must take no lock.
  bool start(const Cube& cube, const StampedFiles& files);
  /// For any other: has the page cache read this rank's share of the files. Failures are ignored.
  void warm_page_cache(std::function<std::vector<Path>()> files);

  /// The lines that were read from these files; none if none were, a read failed, or the files have changed.
  Resident take(const std::function<std::vector<Path>()>& files);

  /// Draws the buffers that it holds from the budget of the task in progress.
  void draw_on_budget();

 private:
  struct Load {
    StampedFiles files;
    std::vector<std::shared_future<void>> reads{};
    Resident lines{};
  };

  struct Slot {
    Buffer<std::byte> pinned{"engine::preloaded", Memory::pinned};
    Buffer<std::byte> on_gpu{"engine::preloaded_on_gpu"};
  };

  Workers& readers();

  Context& context_;
  std::array<Slot, 2> slots_;
  int filling_ = 0;
  std::optional<Load> load_;
  Lease host_lease_;
  Lease gpu_lease_;
  std::optional<Workers> readers_;  ///< last, so that its reads end before the buffers go
};

}  // namespace tessera::engine
