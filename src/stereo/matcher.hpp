#pragma once

#include <functional>
#include <optional>

#include "base/lines.hpp"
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
  std::optional<StripRows> band{};  ///< set where ranks share a pair: see `deal_band`

  [[nodiscard]] bool rectifies() const { return rig && rig->cameras; }
  [[nodiscard]] ImageSize image_size() const { return rig ? rig->size : raw_size; }
  /// The rows of the image that are held, and those of them that this rank answers for, counted from the first held.
  [[nodiscard]] LineRange held_rows() const {
    return band ? LineRange{band->top, band->bottom - band->top} : LineRange{0, image_size().rows};
  }
  [[nodiscard]] LineRange own_rows() const {
    return band ? LineRange{band->first - band->top, band->end - band->first} : held_rows();
  }
  /// Of what is held.
  [[nodiscard]] ImageSize size() const { return {held_rows().count, image_size().columns}; }
  /// Rectification may draw on any raw row.
  [[nodiscard]] ImageSize input_size() const { return rectifies() ? raw_size : size(); }
  [[nodiscard]] Strips strips() const {
    const Strips all(image_size(), settings);
    return band ? all.within(*band) : all;
  }
  [[nodiscard]] Index places_bytes() const { return bytes_of<RawPlace>(rectifies() ? 2 * size().pixels() : 0); }
  /// The results of `frames` pairs, laid out in a block of `maps_bytes`.
  [[nodiscard]] Maps maps_in(std::byte* block, Index frames) const;
  [[nodiscard]] Index maps_bytes(Index frames) const;
};

/// Turns batches of pairs into maps, and keeps its buffers and rectification maps from task to task.
class Matcher {
 public:
  explicit Matcher(engine::Device& device) : device_(device) {}

  /// The device memory that `prepare` takes. On a CPU, so many `threads` have memory of their own; SGM's others share
  /// theirs.
  [[nodiscard]] Index bytes_for(const Work& work, Index frames, int threads) const;
  void prepare(const Work& work, Index max_frames, int threads);

  /// Queued. `raw` and `maps` are in device memory. For a band, `add_halos` supplies the winners beyond the own rows.
  void match(const Pairs& raw, const Maps& maps, const std::function<void(const Winners&)>& add_halos = nullptr);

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
