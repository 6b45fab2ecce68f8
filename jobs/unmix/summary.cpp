#include "jobs/unmix/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace tessera {

Json dropped_fields(const hsi::DroppedBands& dropped) {
  auto all = dropped.flagged;
  all.insert(all.end(), dropped.empty.begin(), dropped.empty.end());
  all.insert(all.end(), dropped.constant.begin(), dropped.constant.end());
  std::ranges::sort(all);
  return {
      {"dropped_bands", all},
      {"dropped_because", {{"flagged", dropped.flagged}, {"no_data", dropped.empty}, {"constant", dropped.constant}}}};
}

std::string describe_dropped(const Json& summary) {
  std::string text;
  for (const auto& [key, reason] :
       {std::pair{"flagged", "flagged bad"}, {"no_data", "all no-data"}, {"constant", "constant"}}) {
    const auto bands = summary.at("dropped_because").at(key).get<std::vector<Index>>();
    if (!bands.empty()) text += fmt::format("Dropped bands ({}): {}\n", reason, format_ranges(bands));
  }
  return text;
}

std::string describe_unmixing(const Json& summary) {
  const auto number = [&](const char* key) { return summary.at(key).get<Index>(); };
  const auto word = [&](const char* key) { return summary.at(key).get<std::string>(); };
  const auto numbers = [&](const char* key) { return summary.at(key).get<std::vector<Index>>(); };
  auto text = fmt::format("Used {} of {} bands and {} of {} pixels ({} lines x {} samples)\n", number("bands_used"),
                          number("bands"), number("pixels_used"), number("lines") * number("samples"), number("lines"),
                          number("samples"));
  text += describe_dropped(summary);
  text += fmt::format("Virtual dimensionality ({}): {}\n", word("estimator"),
                      fmt::join(numbers("virtual_dimensionality"), ", "));
  text += fmt::format("Best bands ({}): {}\n", word("criterion"), fmt::join(numbers("best_bands"), ", "));
  if (summary.contains("endmembers")) {
    text += fmt::format("Endmembers ({}): {}, on {} bands\n", word("extractor"), number("endmembers"),
                        number("bands_kept"));
  }
  if (summary.contains("rms_residual")) {
    text += fmt::format("Abundances ({}): RMS residual {:.4g}\n", word("constraint"),
                        summary.at("rms_residual").get<double>());
  }
  return text;
}

}  // namespace tessera
