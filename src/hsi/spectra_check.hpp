#pragma once

#include <optional>
#include <string>

#include "hsi/unmixer.hpp"

// Whether (endmember, kept band) spectra belong with the open cube. All are collective, and no message names a file.
namespace tessera::hsi {

/// What to divide given spectra by: 100, 10,000 or their inverses if that is plainly how they differ from the cube.
double plain_scale(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept);

/// Says so if the spectra seem to be reflectance and the cube radiance, or the reverse. `wavelengths_nm` are those of
/// the kept bands, or none.
std::optional<std::string> other_quantity(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept,
                                          std::vector<double> wavelengths_nm);

/// The same for spectra that need not explain the cube, such as targets, by the depth of oxygen's A band alone. It
/// is not collective. `wavelengths_nm` are those of the spectra and of the cube's mean.
std::optional<std::string> other_quantity(const Matrix& spectra, std::span<const double> cube_mean,
                                          const std::vector<double>& wavelengths_nm);

/// Refuses given spectra that explain almost nothing, with the likely cause.
void refuse_if_foreign(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint);

/// For sum-to-one with no shade: says so if brightness that varies would fit several times better, and no spectrum is
/// nearly black.
std::optional<std::string> better_model(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept);

/// The spectra, and a last one of zeros.
Matrix with_shade(const Matrix& spectra);

/// Whether one of the spectra is all zeros.
bool has_shade(const Matrix& spectra);

}  // namespace tessera::hsi
