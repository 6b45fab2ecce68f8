#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/cube.hpp"
#include "base/matrix.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// Compares endmembers with the true spectra, one to one, and their maps with the true abundances.
class TrueMixture {
 public:
  /// Both are on the same bands. The message of a refusal does not name the file.
  TrueMixture(const Matrix& endmembers, const Matrix& true_spectra);

  /// Takes (endmember, line, sample) abundances.
  void compare(LineRange lines, const float* planes);
  /// Collective. Unset if nothing was compared.
  std::optional<float> abundance_rmse(Team& team);

  std::vector<Index> matches;  ///< each endmember's true one, or -1
  std::vector<double> angles;  ///< to that one
  double mean_angle = 0;
  std::optional<Cube> abundances;  ///< with a band for each true spectrum

 private:
  std::array<double, 2> squares_and_count_{};
};

}  // namespace tessera::hsi
