#include "jobs/unmix/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace tessera {
namespace {

std::string describe_screened(const Json& summary) {
  std::string text;
  const auto left_out = summary.value("pixels_left_out", Json::object());
  for (const auto& [key, reason] : {std::pair{"no_data", "no-data"},
                                    {"flat", "fill, flat across the bands"},
                                    {"repeated", "fill, one spectrum repeated over a border"},
                                    {"saturated", "saturated"}}) {
    if (const Index count = left_out.value(key, Index{0}); count > 0)
      text += fmt::format("Pixels left out ({}): {}\n", reason, count);
  }
  if (const Index count = summary.value("pixels_with_gaps_filled", Index{0}); count > 0)
    text += fmt::format("Pixels kept, with a few no-data bands predicted from their others: {}\n", count);
  return text;
}

}  // namespace

Json dropped_fields(const hsi::DroppedBands& dropped) {
  const Json causes = {{"flagged", dropped.flagged},
                       {"no_data", dropped.empty},
                       {"constant", dropped.constant},
                       {"often_no_data", dropped.often_missing},
                       {"noise", dropped.noise}};
  std::vector<Index> all;
  for (const auto& bands : causes) all.insert(all.end(), bands.begin(), bands.end());
  std::ranges::sort(all);
  return {{"dropped_bands", all}, {"dropped_because", causes}};
}

std::string describe_dropped(const Json& summary) {
  std::string text;
  for (const auto& [key, reason] : {std::pair{"flagged", "flagged bad"},
                                    {"no_data", "all no-data"},
                                    {"constant", "constant"},
                                    {"often_no_data", "no-data or saturated in many pixels"},
                                    {"noise", "noise"}}) {
    const auto bands = summary.at("dropped_because").value(key, std::vector<Index>{});
    if (!bands.empty()) text += fmt::format("Dropped bands ({}): {}\n", reason, format_ranges(bands));
  }
  return text;
}

Json screened_fields(const hsi::ScreenedPixels& pixels) {
  return {{"pixels_left_out",
           {{"no_data", pixels.no_data},
            {"flat", pixels.flat},
            {"saturated", pixels.saturated},
            {"repeated", pixels.repeated}}},
          {"pixels_with_gaps_filled", pixels.gaps_filled}};
}

Json statistics_fields(const Cube& cube, const hsi::Statistics& statistics, const Parameters& parameters) {
  const auto& moments = statistics.moments;
  const auto best = std::span(statistics.ranking).first(std::min<std::size_t>(10, moments.bands.size()));
  return {{"bands", cube.layout.bands},
          {"scale", cube.scale},
          {"bands_used", moments.bands.size()},
          {"pixels_used", moments.pixels},
          {"estimator", parameters.find<std::string>("estimator").value_or("hfc")},
          {"virtual_dimensionality", statistics.dimensionality},
          {"criterion", parameters.get<std::string>("criterion")},
          {"best_bands", select(moments.bands, best)}};
}

std::string describe_findings(const Json& summary) {
  const auto word = [&](const char* key) { return summary.at(key).get<std::string>(); };
  const auto numbers = [&](const char* key) { return summary.at(key).get<std::vector<Index>>(); };
  auto text = fmt::format("Virtual dimensionality ({}): {}\nBest bands ({}): {}\n", word("estimator"),
                          fmt::join(numbers("virtual_dimensionality"), ", "), word("criterion"),
                          fmt::join(numbers("best_bands"), ", "));
  if (!summary.contains("endmembers")) return text;
  text += fmt::format("Endmembers ({}): {}, on {} bands\n", word("extractor"), summary.at("endmembers").get<Index>(),
                      summary.value("bands_kept", summary.at("bands_used").get<Index>()));
  if (summary.value("endmembers_are_upper_estimate", false))
    text += "  That count is an upper estimate of the materials; if you know their number, give --endmembers N\n";
  if (summary.value("count", "") == "materials")
    text +=
        "  That is an estimate of the distinct materials; /residual_by_count shows what more or fewer would leave\n";
  if (summary.value("shade", false)) text += "  The last is shade\n";
  if (const double scale = summary.value("library_scale", 1.0); scale != 1) {
    text += fmt::format("  The given spectra were {} by {:g}, to bring them to the cube's scale\n",
                        scale > 1 ? "divided" : "multiplied", scale > 1 ? scale : 1 / scale);
  }
  Index endmember = 0;
  for (const auto& matches : summary.value("library", Json::array())) {
    const auto& nearest = matches.at(0);
    if (nearest.at("angle").is_number())
      text += fmt::format("  {:>3}  {} ({:.3f} rad)\n", endmember, nearest.at("name").get<std::string>(),
                          nearest.at("angle").get<double>());
    ++endmember;
  }
  return text;
}

std::string describe_unmixing(const Json& summary) {
  const auto number = [&](const char* key) { return summary.at(key).get<Index>(); };
  const auto real = [&](const char* key) { return summary.at(key).get<double>(); };
  auto text = summary.contains("variable") ? fmt::format("Array: {}\n", summary.at("variable").get<std::string>()) : "";
  text += fmt::format("Used {} of {} bands and {} of {} pixels ({} lines x {} samples)\n", number("bands_used"),
                      number("bands"), number("pixels_used"), number("lines") * number("samples"), number("lines"),
                      number("samples"));
  text += describe_dropped(summary) + describe_screened(summary) + describe_findings(summary);
  if (summary.contains("rms_residual")) {
    text += fmt::format(
        "Abundances ({}): RMS residual {:.4g}{}\n", summary.at("constraint").get<std::string>(), real("rms_residual"),
        summary.contains("relative_residual") ? fmt::format(", {:.1f}% of the signal", 100 * real("relative_residual"))
                                              : "");
  }
  if (summary.contains("mean_spectral_angle"))
    text += fmt::format("Mean angle to the true spectra: {:.4f} rad\n", real("mean_spectral_angle"));
  if (summary.contains("abundance_rmse"))
    text += fmt::format("RMSE from the true abundances: {:.4f}\n", real("abundance_rmse"));
  return text;
}

}  // namespace tessera
