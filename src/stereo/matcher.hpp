#pragma once

#include <optional>

#include "engine/buffer.hpp"
#include "stereo/kernels/maps.hpp"
#include "stereo/kernels/sgm.hpp"

namespace tessera::stereo {

/// What is done to every pair of a task.
struct Work {
  ImageSize raw_size;
  Settings settings{};
  std::optional<Rig> rig{};
  bool keeps_images = false;
  bool rates_confidence = false;

  [[nodiscard]] bool rectifies() const { return rig && rig->cameras; }
  [[nodiscard]] ImageSize size() const { return rig ? rig->size : raw_size; }
  [[nodiscard]] Index places_bytes() const { return bytes_of<RawPlace>(rectifies() ? 2 * size().pixels() : 0); }
  /// The results of `frames` pairs, laid out in a block of `maps_bytes`.
  [[nodiscard]] Maps maps_in(std::byte* block, Index frames) const;
  [[nodiscard]] Index maps_bytes(Index frames) const;
};

/// Turns batches of pairs into maps, and keeps its buffers and rectification maps from task to task.
class Matcher {
 public:
  explicit Matcher(engine::Device& device) : device_(device) {}

  /// The device memory that `prepare` takes. `threads` is how many cores match at once, each with memory of its own.
  [[nodiscard]] Index bytes_for(const Work& work, Index frames, int threads) const;
  void prepare(const Work& work, Index max_frames, int threads);

  /// Queued. `raw` and `maps` are in device memory.
  void match(const Pairs& raw, const Maps& maps);

 private:
  struct Arrays;

  void find_winners(const Pairs& pairs, const Arrays& arrays);
  std::span<Level> refine(const Pairs& pairs, const Arrays& arrays, const Maps& maps);

  engine::Device& device_;
  Work work_;
  Index max_frames_ = 0;
  int threads_ = 1;
  engine::Buffer<std::byte> block_{"stereo::arrays"};
  engine::Buffer<RawPlace> places_{"stereo::raw_places"};
};

}  // namespace tessera::stereo
