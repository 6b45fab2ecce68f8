#pragma once

#include <optional>

#include "base/job.hpp"
#include "hsi/unmixer.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {

std::vector<Parameter> unmix_parameters();

/// A task's parameters, in the types that the chain uses.
struct UnmixRequest {
  enum class Stage { statistics, endmembers, abundances };

  explicit UnmixRequest(const Task& task);

  io::CubeRequest cube;
  hsi::StatisticsSettings statistics;
  bool keeps_all_bands;
  std::optional<Index> kept_bands;  ///< unset for all bands, or for the virtual dimensionality
  std::optional<Index> endmembers;  ///< unset for given spectra, or for the virtual dimensionality
  std::optional<io::SpectraSource> spectra;
  hsi::Constraint constraint;
  Stage last_stage;
  engine::Reduce reduce;
};

}  // namespace tessera
