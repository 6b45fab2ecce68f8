#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/matrix.hpp"

namespace tessera::hsi {

constexpr Index max_library_classes = 64;

/// The classes of a library's spectra.
struct Classes {
  /// Labels that differ only in case are one class. Refuses too many classes.
  explicit Classes(const std::vector<std::string>& labels);

  std::vector<std::string> names;  ///< in natural order
  std::vector<Index> of_spectrum;
};

/// The spectra that a cube is unmixed with, sorted by class.
struct Library {
  Matrix spectra;              ///< (spectrum, band)
  std::vector<Index> rows;     ///< in the user's library
  std::vector<Index> classes;  ///< of each spectrum
  std::vector<Index> bands;    ///< positions in the cube's file, ascending

  [[nodiscard]] Index class_count() const { return classes.back() + 1; }
  /// The first spectrum of a class, or for the one after the last, their number.
  [[nodiscard]] Index start_of(Index class_number) const;
  /// On some of its bands.
  [[nodiscard]] Library on_bands(const std::vector<Index>& kept) const;
  /// (class, band)
  [[nodiscard]] Matrix class_means() const;
};

/// Leaves out the bands and the spectra that lack values, whichever loses less, and says so in `warnings`. `spectra`
/// lie on `bands`, with NaN for a missing value. Errors and warnings do not name the file.
Library usable_library(const Matrix& spectra, const std::vector<Index>& bands, const Classes& classes,
                       std::vector<std::string>& warnings);

/// What reflectances from 0 to 1 were multiplied by: 1, 100 or 10,000. Refuses values that leave it open.
double reflectance_scale(const Matrix& spectra);

}  // namespace tessera::hsi
