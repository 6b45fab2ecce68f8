#pragma once

#include <optional>

#include "base/job.hpp"
#include "hsi/unmixer.hpp"
#include "io/spectra/spectra.hpp"
#include "jobs/unmix/input.hpp"

namespace tessera {

std::vector<Parameter> unmix_parameters();
hsi::StatisticsSettings statistics_settings(const Parameters& parameters);
hsi::ExtractionSettings extraction_settings(const Parameters& parameters, Index endmembers);

/// A task's parameters, in the types that the chain uses.
struct UnmixRequest {
  enum class Stage { statistics, endmembers, abundances };

  explicit UnmixRequest(const Task& task);

  CubeInput input;
  hsi::StatisticsSettings statistics;
  bool keeps_all_bands;
  std::optional<Index> kept_bands;  ///< unset for all bands, or for the virtual dimensionality
  std::optional<Index> endmembers;  ///< unset for given spectra, or for an estimate
  bool counts_dimensions = false;   ///< the estimate is the virtual dimensionality, and not the number of materials
  std::optional<io::SpectraSource> spectra;
  std::optional<io::SpectraSource> library;
  std::optional<io::SpectraSource> truth;
  hsi::Constraint constraint;
  Stage last_stage;
  engine::Reduce reduce;
};

}  // namespace tessera
