#pragma once

#include <vector>

#include "hsi/pixel_sample.hpp"

namespace tessera::hsi {

/// Looks for fill that is not flat, as a smoothed or corrected product has: one spectrum that runs along an edge of
/// the image, or covers a part of it. Several threads may add lines at once.
class BorderSurvey {
 public:
  explicit BorderSurvey(const Cube& cube);

  void add(LineRange lines, const std::byte* samples, const std::vector<Index>& bands);
  void add(LineRange lines, const CopyPixels& copy, const std::vector<Index>& bands);
  /// Collective. The stored values of each such spectrum, for all bands of the file.
  std::vector<std::vector<double>> repeated_spectra(Team& team);

 private:
  struct Place {
    Index line;
    Index sample;
    int side;
  };

  const Cube& cube_;
  std::vector<Place> places_;  ///< evenly spaced along side after side, then scattered inside
  std::vector<Index> hashes_;  ///< of each place's spectrum; 0 if it is flat, lacks values or is another rank's
};

/// One pixel's stored values, for all bands of the file.
std::vector<double> read_stored_pixel(const Cube& cube, Index line, Index sample);

}  // namespace tessera::hsi
