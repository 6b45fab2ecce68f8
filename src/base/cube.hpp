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

/// Wavelengths that differ by no more than this are the same.
constexpr double wavelength_tolerance_nm = 0.1;

/// For wavelengths of no stated unit: those that all lie below 100 are micrometres.
inline std::vector<double> in_nanometres(std::vector<double> wavelengths) {
  if (std::ranges::any_of(wavelengths, [](double value) { return value >= 100; })) return wavelengths;
  for (double& value : wavelengths) value *= 1e3;
  return wavelengths;
}

/// A hyperspectral cube in any format: what its file says of it, and a way to read its lines.
struct Cube {
  std::string name;  ///< for messages
  CubeLayout layout;
  /// A value is (stored sample * gain + offset) / scale. Where all bands have one gain and no offset, the gain is part
  /// of `scale` and both lists are empty; otherwise each has an entry for every band.
  double scale = 1;
  std::vector<double> gains{};
  std::vector<double> offsets{};
  double no_data = std::numeric_limits<double>::quiet_NaN();  ///< a stored value; NaN and infinities always count
  std::vector<Index> flagged_bands;                           ///< marked bad by the file, ascending
  std::vector<double> wavelengths;                            ///< one for each band, or none
  std::vector<double> widths{};              ///< full widths at half maximum, in the same unit, or none
  std::string wavelength_units = "unknown";  ///< "nm" where the file names any unit
  bool has_small_integers = false;           ///< every sample is an integer of magnitude below 2^16
  Index lines_per_read = 1;                  ///< reading fewer lines at a time wastes work
  ReadLines read;
  /// All lines as `read` gives them, if they lie in memory already: on the host, on the GPU, or on both. They belong to
  /// someone else, and are never written to.
  std::byte* preloaded = nullptr;
  std::byte* on_gpu = nullptr;

  /// The value of a stored sample is `stored * gain(band) + offset(band)`.
  [[nodiscard]] double gain(Index band) const { return (gains.empty() ? 1 : gains[band]) / scale; }
  [[nodiscard]] double offset(Index band) const { return offsets.empty() ? 0 : offsets[band] / scale; }
};

}  // namespace tessera
