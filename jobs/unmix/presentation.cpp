#include "jobs/presentation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/presentations.hpp"

namespace tessera {
namespace {

/// Those that were given, or those of the nearest library spectra, or numbers.
std::vector<std::string> endmember_names(const ResultView& result) {
  const Index count = result.shape("endmembers", {io::any_extent, io::any_extent}).front();
  if (result.has("endmember_name")) return result.texts("endmember_name", count);
  const auto nearest =
      result.has("library/name") ? result.file().read_texts("/library/name") : std::vector<std::string>{};
  std::vector<std::string> names;
  for (Index e = 0; e < count; ++e) {
    names.push_back(std::ssize(nearest) < count ? fmt::format("endmember {}", e)
                                                : fmt::format("{}: {}", e, nearest[e * (std::ssize(nearest) / count)]));
  }
  return names;
}

Labels unmix_labels(const ResultView& result, const std::string& dimension) {
  if (dimension == "endmember") return {endmember_names(result)};
  if (dimension != "selected_band") return {};
  const auto bands = result.indices("band");
  const auto wavelengths = result.wavelengths_nm();
  Labels labels;
  for (const Index band : result.indices("selected_bands")) {
    labels.names.push_back(fmt::format("band {}", band));
    const auto found = std::ranges::find(bands, band);
    if (found == bands.end()) result.refuse_as_damaged("/selected_bands names a band that /band lacks");
    if (!wavelengths.empty()) labels.wavelengths_nm.push_back(wavelengths[found - bands.begin()]);
  }
  return labels;
}

void amend_unmix_chart(const ResultView& /*result*/, const Dataset& dataset, io::Chart& chart) {
  constexpr std::size_t max_count = 60;
  if (dataset.name != "residual_by_count") return;
  for (auto* values : {&chart.series.front().x, &chart.series.front().y})
    values->resize(std::min(max_count, values->size()));
}

}  // namespace

Presentation unmix_presentation() { return {.labels = unmix_labels, .amend_chart = amend_unmix_chart}; }

}  // namespace tessera
