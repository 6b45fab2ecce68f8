#pragma once

#include "engine/buffer.hpp"
#include "hsi/kernels/resident_scan.hpp"
#include "hsi/pixel_screen.hpp"

namespace tessera::hsi {

/// What screening needs of a rank's lines of a cube that lies on the GPU, found there. The host sees only samples.
class ResidentCube {
 public:
  struct Scan {
    ScreenTally plain;           ///< of all lines but those below
    std::vector<Index> suspect;  ///< lines that the host must screen
  };

  /// `cube` must outlive the calls that follow.
  void open(engine::Device& device, const Cube& cube, LineRange lines);

  Scan scan(const std::vector<Index>& bands);
  /// For each band: its least valid value, negated, and its greatest.
  std::vector<double> bounds(const std::vector<Index>& bands);
  /// As `CopyPixels`.
  void copy_pixels(std::span<const Index> pixels, std::byte* copies);

 private:
  StoredPixels own_pixels(const std::vector<Index>& bands);

  engine::Device* device_ = nullptr;
  const Cube* cube_ = nullptr;
  LineRange lines_;
  engine::Buffer<Index> bands_{"hsi::resident_bands"};
  engine::Buffer<Index> pixels_{"hsi::resident_pixels"};
  engine::Buffer<LineFindings> findings_{"hsi::line_findings"};
  engine::Buffer<double> bounds_{"hsi::band_bounds"};
  engine::Buffer<std::byte> copies_{"hsi::copied_pixels"};
};

}  // namespace tessera::hsi
