#pragma once

#include <array>
#include <future>
#include <optional>
#include <vector>

#include "base/workers.hpp"
#include "engine/buffer.hpp"
#include "io/cubes/cube_file.hpp"

namespace tessera {

/// Reads a lone rank's next cube into pinned memory while the present one is worked on.
class Preloader {
 public:
  explicit Preloader(int threads) : readers_(threads) {}

  /// Starts on an ENVI cube of at most `most_bytes`, and says whether it did. Leaves alone what `take` last gave.
  bool start(const io::CubeRequest& request, Index most_bytes);

  /// The lines that were read for the cube at `path`; null if none were, a read failed, or its files have changed.
  std::byte* take(const Path& path);

  [[nodiscard]] Index bytes_held() const { return buffers_[0].size() + buffers_[1].size(); }

 private:
  struct Load {
    Path path;
    std::vector<FileStamp> stamps;
    std::vector<std::shared_future<void>> reads;
  };

  std::array<engine::Buffer<std::byte>, 2> buffers_{
      engine::Buffer<std::byte>{"unmix::preloaded", engine::Memory::pinned},
      engine::Buffer<std::byte>{"unmix::preloaded", engine::Memory::pinned}};
  int filling_ = 0;
  std::optional<Load> load_;
  Workers readers_;  ///< last, so that its reads end before the buffers go
};

}  // namespace tessera
