#pragma once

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

  explicit RangeFinder(engine::Device& device) : device_(device), matcher_(device) {}

  /// Takes the sizes, the rig and the first disparity of `work`.
  void prepare(const Work& work);
  /// Any thread may call it.
  [[nodiscard]] GreyPair shrink(const GreyPair& raw) const { return shrunk(raw, factor_); }
  /// How many disparities, from the first, the raw pair needs, of which this is the shrunk one. Waits for the device.
  int disparities_for(const GreyPair& shrunk_pair);

 private:
  engine::Device& device_;
  Matcher matcher_;
  Work coarse_;
  int factor_ = 1;
  int first_disparity_ = 0;
  engine::Buffer<std::uint8_t> pair_{"stereo::coarse_pair"};
  engine::Buffer<std::byte> maps_{"stereo::coarse_maps"};
};

}  // namespace tessera::stereo
