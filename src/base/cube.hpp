#pragma once

#include <limits>
#include <string>
#include <vector>

#include "base/lines.hpp"
#include "base/sample_type.hpp"

namespace tessera {

/// How the samples of whole lines lie in memory, always in the host's byte order.
struct CubeLayout {
  Index lines = 0;
  Index samples = 0;
  Index bands = 0;
  SampleType type = SampleType::float32;
  bool bands_last = false;  ///< (line, sample, band) if set, else (line, band, sample)

  [[nodiscard]] Index pixels() const { return lines * samples; }
  [[nodiscard]] Index line_bytes() const { return samples * bands * sample_bytes(type); }
  [[nodiscard]] TESSERA_PORTABLE Index offset(Index line, Index sample, Index band) const {
    return line * samples * bands + (bands_last ? sample * bands + band : band * samples + sample);
  }
};

/// A hyperspectral cube in any format: what its file says of it, and a way to read its lines.
struct Cube {
  std::string name;  ///< for messages
  CubeLayout layout;
  double scale = 1;                                           ///< stored values are divided by this
  double no_data = std::numeric_limits<double>::quiet_NaN();  ///< a stored value; NaN and infinities always count
  std::vector<Index> flagged_bands;                           ///< marked bad by the file, ascending
  std::vector<double> wavelengths;                            ///< one for each band, or none
  std::string wavelength_units = "unknown";                   ///< "nm" where the file names any unit
  bool has_small_integers = false;                            ///< every sample is an integer of magnitude below 2^16
  Index lines_per_read = 1;                                   ///< reading fewer lines at a time wastes work
  ReadLines read;
  std::byte* preloaded = nullptr;  ///< all lines, if they are in pinned memory already
};

}  // namespace tessera
