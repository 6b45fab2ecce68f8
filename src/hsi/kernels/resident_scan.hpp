#pragma once

#include <cmath>
#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/stored_pixels.hpp"

// The screen's quick look at whole lines that lie in device memory. All calls are queued.
namespace tessera::hsi {

/// Counts are added to, and the others raised.
struct LineFindings {
  double suspect = 0;  ///< pixels that need a close look on the host
  double no_data = 0;  ///< those that lack every band
  double flat = 0;     ///< those of one value that is not positive
  // Of the other pixels, as in `ScreenTally`.
  double negated_lowest = -HUGE_VAL;
  double negated_faintest = -HUGE_VAL;
  double greatest = -HUGE_VAL;
};

/// On the checked bands. A pixel with `min_zeros` zeros is suspect.
void scan_resident_lines(engine::Device& device, const StoredPixels& pixels, Index min_zeros,
                         std::span<LineFindings> lines);

/// Raises the (checked band, 2) `bounds` to each band's negated least valid value, and to its greatest.
void raise_band_bounds(engine::Device& device, const StoredPixels& pixels, std::span<double> bounds);

/// Copies the listed pixels of `cube` as (pixel, band) samples.
void copy_listed_pixels(engine::Device& device, const CubeLayout& layout, std::span<const std::byte> cube,
                        std::span<const Index> pixels, std::span<std::byte> copies);

}  // namespace tessera::hsi
