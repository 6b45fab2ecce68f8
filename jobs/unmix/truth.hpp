#pragma once

#include "jobs/unmix/given_spectra.hpp"
#include "jobs/unmix/input.hpp"

namespace tessera {

/// Compares a result with the true spectra, and with the true abundances if their file has those too.
class UnmixingTruth {
 public:
  /// `endmembers` are on the `used` bands of `cube`, which `input` opened.
  UnmixingTruth(const io::SpectraSource& source, const CubeInput& input, const Cube& cube,
                const std::vector<Index>& used, const Matrix& endmembers);

  /// Takes (endmember, line, sample) abundances.
  void compare(LineRange lines, const float* planes);
  /// Collective.
  Json figures(Team& team);

 private:
  void open_abundances(const io::SpectraSource& source, const CubeInput& input);

  Index samples_;
  Index true_count_ = 0;
  std::vector<Index> matches_;  ///< each endmember's true one, or -1
  std::vector<double> angles_;  ///< to that one
  std::optional<Cube> abundances_;
  std::array<double, 2> squares_and_count_{};
};

}  // namespace tessera
