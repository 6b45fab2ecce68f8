#pragma once

#include <array>
#include <future>
#include <optional>
#include <vector>

#include "base/workers.hpp"
#include "engine/tile_stream.hpp"
#include "io/cubes/cube_file.hpp"

namespace tessera {

/// Reads a lone rank's next cube into pinned memory, and on to its GPU, while the present one is worked on.
class Preloader {
 public:
  explicit Preloader(int threads) : readers_(threads) {}

  /// Starts on a raw ENVI cube of at most `max_bytes`, and says whether it did. One of at most `max_gpu_bytes`
  /// goes on to the GPU. Leaves alone what `take` last gave.
  bool start(const io::CubeRequest& request, Index max_bytes, Index max_gpu_bytes);

  /// The lines that were read for the cube at `path`; null if none were, a read failed, or its files have changed.
  engine::Preloaded take(const Path& path);

  [[nodiscard]] Index bytes_held() const { return slots_[0].pinned.size() + slots_[1].pinned.size(); }
  [[nodiscard]] Index gpu_bytes_held() const { return slots_[0].on_gpu.size() + slots_[1].on_gpu.size(); }

 private:
  struct Load {
    Path path;
    std::vector<FileStamp> stamps;
    std::vector<std::shared_future<void>> reads;
    engine::Preloaded lines;
  };

  struct Slot {
    engine::Buffer<std::byte> pinned{"unmix::preloaded", engine::Memory::pinned};
    engine::Buffer<std::byte> on_gpu{"unmix::preloaded_on_gpu"};
  };

  std::array<Slot, 2> slots_;
  int filling_ = 0;
  std::optional<Load> load_;
  Workers readers_;  ///< last, so that its reads end before the buffers go
};

}  // namespace tessera
