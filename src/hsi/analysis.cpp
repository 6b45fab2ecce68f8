#include "hsi/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "hsi/divergence.hpp"
#include "hsi/materials.hpp"

namespace tessera::hsi {
namespace {

/// Greatest first. Scores that agree in single precision are tied, and the lower index wins.
std::vector<Index> rank_by_priority(const std::vector<double>& priority) {
  auto ranking = first_indices(std::ssize(priority));
  const double greatest = std::max(std::ranges::max(priority), 1e-300);
  std::ranges::stable_sort(ranking, std::greater{},
                           [&](Index band) { return static_cast<float>(priority[band] / greatest); });
  return ranking;
}

std::vector<Index> count_dimensions(const AnalysisSettings& settings, const Moments& moments, const Eigensystems& eigen,
                                    const BandNoise& noise) {
  const auto false_alarms = settings.used_false_alarms();
  switch (settings.used_estimator()) {
    case Estimator::hfc: return count_by_hfc(eigen, moments.pixels, false_alarms);
    case Estimator::nwhfc: return count_by_nwhfc(moments, noise, false_alarms);
    case Estimator::hysime: break;
  }
  return std::vector(false_alarms.size(), count_by_hysime(moments, noise));
}

std::vector<double> score_bands(Criterion criterion, const Measurement& measured, const BandNoise& noise) {
  const auto& moments = measured.moments;
  std::vector<double> priority(moments.bands.size());
  switch (criterion) {
    case Criterion::variance:
      // This criterion is defined with the divisor N.
      for (Index band = 0; band < std::ssize(priority); ++band) {
        priority[band] = moments.covariance(band, band) * (1 - 1 / static_cast<double>(moments.pixels));
      }
      break;
    case Criterion::snr:
      for (std::size_t i = 0; i < noise.snr.size(); ++i) priority[noise.independent[i]] = noise.snr[i];
      break;
    case Criterion::id: std::ranges::transform(measured.histograms, priority.begin(), divergence_from_gaussian); break;
  }
  return priority;
}

void warn_of_dependent_bands(const Moments& moments, const BandNoise& noise, std::vector<std::string>& warnings) {
  if (noise.independent.size() == moments.bands.size()) return;
  if (moments.pixels <= std::ssize(moments.bands)) {
    warnings.push_back(fmt::format("{} pixels are too few for {} bands: the counts and the band ranking mean little",
                                   moments.pixels, moments.bands.size()));
    return;
  }
  std::vector<Index> dependent;
  std::ranges::set_difference(moments.bands, select(moments.bands, noise.independent), std::back_inserter(dependent));
  warnings.push_back(
      fmt::format("bands {} are linearly dependent on the others; they have no noise to measure, so "
                  "their SNR score is 0, and NWHFC and HySime leave them out",
                  format_ranges(dependent)));
}

}  // namespace

Analysis analyse(Team& team, const AnalysisSettings& settings, const Measurement& measured, const BandNoise& noise,
                 const Eigensystems& eigen, std::vector<std::string>& warnings) {
  const auto& moments = measured.moments;
  warn_of_dependent_bands(moments, noise, warnings);
  Analysis analysis{residual_by_count(moments, eigen),
                    count_dimensions(settings, moments, eigen, noise),
                    score_bands(settings.criterion, measured, noise),
                    {}};
  team.broadcast(std::span(analysis.dimensionality));
  team.broadcast(std::span(analysis.priority));
  analysis.ranking = rank_by_priority(analysis.priority);
  return analysis;
}

}  // namespace tessera::hsi
