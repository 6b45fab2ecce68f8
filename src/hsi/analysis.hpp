#pragma once

#include <optional>
#include <string>

#include "hsi/dimensionality.hpp"
#include "hsi/measurement.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

enum class Estimator { hfc, nwhfc, hysime };
enum class Criterion { variance, snr, id };

struct AnalysisSettings {
  std::optional<Estimator> estimator{};  ///< by default HFC
  std::vector<double> false_alarms{};    ///< empty for the default ones
  Criterion criterion = Criterion::snr;

  [[nodiscard]] Estimator used_estimator() const { return estimator.value_or(Estimator::hfc); }
  [[nodiscard]] std::vector<double> used_false_alarms() const {
    return false_alarms.empty() ? std::vector{1e-3, 1e-4, 1e-5} : false_alarms;
  }
};

struct Analysis {
  std::vector<double> residual_by_count;
  std::vector<Index> dimensionality;  ///< one for each false-alarm rate
  std::vector<double> priority;       ///< one for each band used
  std::vector<Index> ranking;         ///< indices into `Moments::bands`, best first
};

/// Collective. The counts and the band ranking, of a scene or a pool. The ID criterion needs the histograms.
Analysis analyse(Team& team, const AnalysisSettings& settings, const Measurement& measured, const BandNoise& noise,
                 const Eigensystems& eigen, std::vector<std::string>& warnings);

}  // namespace tessera::hsi
