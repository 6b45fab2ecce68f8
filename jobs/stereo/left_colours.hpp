#pragma once

#include <array>

#include "io/result/stored_result.hpp"
#include "jobs/stereo/options.hpp"

namespace tessera {

/// The colours at the pixels of a result's maps. They would nearly double a run's decoding and writing, so
/// they are not stored, but read again from the job's inputs.
class LeftColours {
 public:
  /// Red, green and blue.
  using Planes = std::array<std::vector<std::uint8_t>, 3>;

  /// Refuses if the inputs or the calibration are gone, or no longer fit the result.
  explicit LeftColours(const io::StoredResult& result);
  LeftColours(const LeftColours&) = delete;
  LeftColours& operator=(const LeftColours&) = delete;

  Planes read(Index frame);

 private:
  [[nodiscard]] std::vector<std::uint8_t> left_side_of(std::vector<std::uint8_t> plane) const;

  StereoOptions options_;
  Recording recording_;
  io::FrameReader reader_;
  stereo::Rig rig_;
  std::vector<stereo::Point> raw_places_;  ///< none if the images were rectified already
};

}  // namespace tessera
