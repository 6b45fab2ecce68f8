#pragma once

#include "engine/stream.hpp"
#include "stereo/grey_pair.hpp"
#include "stereo/matcher.hpp"

namespace tessera::stereo {

/// Finds how many disparities a scene needs, by matching shrunk pairs over half of their width.
class RangeFinder {
 public:
  /// No range is shorter, so that a near object which the coarse pass missed is often still inside.
  static constexpr int min_disparities = 64;

  /// Images may be so narrow that the shortest range covers all that would be searched.
  static bool is_needed(const Work& work) { return work.size().columns / 2 > min_disparities; }

  /// The most memory that a pair of a batch takes.
  static constexpr Index max_bytes_per_pair = 6 * mebibyte;

  explicit RangeFinder(engine::Device& device) : device_(device) {}

  /// Takes the sizes, the rig and the first disparity of `work`.
  void prepare(const Work& work, Index batch_pairs);
  /// Any thread may call it.
  [[nodiscard]] GreyPair shrink(const GreyPair& raw) const { return shrunk(raw, factor_); }
  /// How many disparities, from the first, the raw pairs of this batch of shrunk ones need. Waits for the device.
  int disparities_for(const engine::Batch<GreyPair>& batch);

 private:
  engine::Device& device_;
  Matcher matcher_{device_};
  int factor_ = 1;
  int first_disparity_ = 0;
  Work coarse_;
  engine::Buffer<std::uint8_t> pairs_{"stereo::coarse_pairs"};
  engine::Buffer<std::byte> maps_{"stereo::coarse_maps"};
};

}  // namespace tessera::stereo
