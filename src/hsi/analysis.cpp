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

std::vector<Index> count_dimensions(const StatisticsSettings& settings, const Moments& moments,
                                    const Eigensystems& eigen, const BandNoise& noise) {
  switch (settings.estimator) {
    case Estimator::hfc: return count_by_hfc(eigen, moments.pixels, settings.false_alarms);
    case Estimator::nwhfc: return count_by_nwhfc(moments, noise, settings.false_alarms);
    case Estimator::hysime: break;
  }
  return std::vector(settings.false_alarms.size(), count_by_hysime(moments, noise));
}

std::vector<double> score_bands(Criterion criterion, const Statistics& statistics, const BandNoise& noise) {
  const auto& moments = statistics.moments;
  std::vector<double> priority(moments.bands.size());
  switch (criterion) {
    case Criterion::variance:
      // The thesis's eq. 3.3 divides by N.
      for (Index band = 0; band < std::ssize(priority); ++band) {
        priority[band] = moments.covariance(band, band) * (1 - 1 / static_cast<double>(moments.pixels));
      }
      break;
    case Criterion::snr:
      for (std::size_t i = 0; i < noise.snr.size(); ++i) priority[noise.independent[i]] = noise.snr[i];
      break;
    case Criterion::id:
      std::ranges::transform(statistics.histograms, priority.begin(), divergence_from_gaussian);
      break;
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

void analyse(Team& team, const StatisticsSettings& settings, const Decomposition& decomposition, Statistics& statistics,
             std::vector<std::string>& warnings) {
  const auto& moments = statistics.moments;
  const auto& [eigen, noise] = decomposition;
  warn_of_dependent_bands(moments, noise, warnings);
  statistics.dimensionality = count_dimensions(settings, moments, eigen, noise);
  statistics.priority = score_bands(settings.criterion, statistics, noise);
  statistics.residual_by_count = residual_by_count(moments, eigen);
  team.broadcast(std::span(statistics.dimensionality));
  team.broadcast(std::span(statistics.priority));
  statistics.ranking = rank_by_priority(statistics.priority);
}

}  // namespace tessera::hsi
