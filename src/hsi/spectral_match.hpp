#pragma once

#include <string>
#include <vector>

#include "base/matrix.hpp"

// Comparing spectra that come from different instruments. Spectra are rows, with NaN for a missing value.
namespace tessera::hsi {

/// The spectra at other wavelengths, in any order. Where they are sampled more finely than that, a band is the mean
/// over its width; elsewhere it is interpolated. It is NaN outside their range and inside their gaps.
Matrix resample_spectra(const Matrix& spectra, const std::vector<double>& from, const std::vector<double>& to);

/// (spectrum, other) angles in radians, on the bands that both have; NaN if those are under the share
/// `min_shared` of the spectrum's.
Matrix spectral_angles(const Matrix& spectra, const Matrix& others, double min_shared = 0.5);

/// Each endmember's few nearest spectra in a library, as (endmember, match) lists.
struct LibraryMatches {
  /// `library` is on the endmembers' bands, and may lack `library_names`. A spectrum that is farther than `max_angle`
  /// gives no name. The message of a refusal does not name the file.
  LibraryMatches(const Matrix& endmembers, const Matrix& library, const std::vector<std::string>& library_names,
                 double max_angle);

  /// That of the nearest spectrum, or "unidentified"; numbered where it would repeat.
  [[nodiscard]] std::vector<std::string> endmember_names() const;

  Index per_endmember;
  std::vector<Index> numbers;
  std::vector<std::string> names;
  std::vector<double> angles;
};

}  // namespace tessera::hsi
