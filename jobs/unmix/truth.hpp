#pragma once

#include "hsi/true_mixture.hpp"
#include "jobs/cube_job.hpp"

namespace tessera {

/// The true spectra, and the true abundances if their file has those too. `endmembers` are on the `used` bands of
/// `cube`, which is the task's.
hsi::TrueMixture read_true_mixture(const io::SpectraSource& source, const Task& task, const CubeInput& input,
                                   const Cube& cube, const std::vector<Index>& used, const Matrix& endmembers);

}  // namespace tessera
