#pragma once

#include <vector>

#include "hsi/raw_moments.hpp"

namespace tessera::hsi {

struct ScreenSettings {
  bool screens = true;      ///< leave out fill, saturated pixels and bands of noise, besides what the file marks
  bool drops_noise = true;  ///< false keeps the bands of noise even so
  /// For detectors. Pixels that may be too bright to measure stay out of the moments, but not out of later passes; and
  /// noise is dropped only in water-vapour bands, since a few anomalies can make any band look noisy.
  bool keeps_anomalies = false;
  bool needs_full_rank = true;  ///< refuse a cube with no more pixels than bands
  bool needs_histograms = false;
  bool needs_eigensystems = false;  ///< a hint, so that they are found side by side with the noise
};

/// Positions in the file, ascending.
struct DroppedBands {
  std::vector<Index> flagged{};
  std::vector<Index> empty{};
  std::vector<Index> constant{};
  std::vector<Index> often_missing{};
  std::vector<Index> noise{};
};

/// How many pixels were left out for each cause, and how many were kept although they lack a few bands.
struct ScreenedPixels {
  Index no_data = 0;
  Index flat = 0;
  Index saturated = 0;
  Index repeated = 0;
  Index gaps_filled = 0;
  Index spared = 0;  ///< of the flat and the saturated, those that `keeps_anomalies` lets into later passes
};

/// The bands and pixels of a cube that can be used, and their statistics. The same on every rank.
struct Measurement {
  Moments moments;  ///< after `Scene::screen`, only its `bands` and `pixels` are sure to be set
  DroppedBands dropped{};
  ScreenedPixels screened{};
  std::vector<Histogram> histograms{};  ///< if asked for: one for each band used
};

}  // namespace tessera::hsi
