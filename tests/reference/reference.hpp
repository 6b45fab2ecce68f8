#pragma once

#include <vector>

#include "base/matrix.hpp"

// Plain serial versions, written from the definitions. `pixels` is (pixel, band) and `spectra` is (endmember, band).
namespace tessera::reference {

/// Two passes in extended precision, with divisor N-1.
Matrix covariance(const Matrix& pixels, double scale);

/// For whole numbers: N*Sxy - Sx*Sy in 128-bit integers, rounded once, over N(N-1) scale^2.
Matrix exact_covariance(const Matrix& pixels, double scale);

/// Least squares by Householder reflections in extended precision, on the listed endmembers alone.
std::vector<double> least_squares(const Matrix& spectra, std::span<const double> pixel,
                                  const std::vector<Index>& members, bool sum_to_one);

/// The best non-negative solution among those of every subset of the endmembers.
std::vector<double> best_over_all_subsets(const Matrix& spectra, std::span<const double> pixel, bool sum_to_one);

/// How far non-negative `abundances` are from the minimiser, for too many endmembers to try every subset: their
/// distance from the exact solution on their own support, or from the solution with one more endmember that it takes
/// in.
double distance_from_minimiser(const Matrix& spectra, std::span<const double> pixel, std::span<const double> abundances,
                               bool sum_to_one);

double rms_residual(const Matrix& spectra, std::span<const double> pixel, std::span<const double> abundances);

/// The mean angle in radians under the best one-to-one matching.
double mean_spectral_angle(const Matrix& found, const Matrix& truth);

}  // namespace tessera::reference
