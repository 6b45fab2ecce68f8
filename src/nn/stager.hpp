#pragma once

#include <cstddef>
#include <span>

#include "engine/buffer.hpp"

namespace tessera::nn {

/// Joins arrays that lie anywhere in host memory into one on the device. A GPU takes pinned memory several times as
/// fast as any other, so all cores copy them there first.
class Stager {
 public:
  using Part = std::span<const std::byte>;

  /// Copies beside the queued work, which must not use `on_device`, and waits for the copy alone.
  void upload(engine::Device& device, std::span<const Part> parts, void* on_device);

 private:
  engine::Buffer<std::byte> pinned_{"nn::staged", engine::Memory::pinned};
};

}  // namespace tessera::nn
