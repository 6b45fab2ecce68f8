#include "jobs/unmix/findings.hpp"

#include <fmt/format.h>

#include "base/wording.hpp"
#include "jobs/band_wavelengths.hpp"
#include "jobs/unmix/stored_moments.hpp"

namespace tessera {
namespace {

// In the order of their enumerations.
constexpr std::array estimator_names = {"hfc", "nwhfc", "hysime"};
constexpr std::array criterion_names = {"variance", "snr", "id"};
constexpr std::array extractor_names = {"refined", "vca", "atgp", "nfindr"};

std::string describe_dimensionality(const std::vector<Index>& counts) {
  if (!counts.empty() && std::ranges::count(counts, counts.front()) == std::ssize(counts))
    return counted(counts.front(), "signal source");
  return fmt::format("{} signal sources, one count for each false-alarm rate", fmt::join(counts, ", "));
}

}  // namespace

void declare_analysis(Fields& fields, hsi::AnalysisSettings& analysis) {
  fields.choice("estimator", analysis.estimator, "Estimator of the virtual dimensionality. Default: hfc",
                {.words = words_of(estimator_names)});
  fields.add("false_alarm", analysis.false_alarms,
             "False-alarm rates of hfc and nwhfc; the first gives the count that dimensionality stands for. "
             "Default: 1e-3 1e-4 1e-5",
             {.min = 1e-300, .max = 0.5});
  fields.choice("criterion", analysis.criterion, "How bands are ranked", {.words = words_of(criterion_names)});
}

void EndmemberOptions::declare(Fields& fields) {
  fields.choice("extractor", extraction.method, "How endmembers are found", {.words = words_of(extractor_names)});
  fields.add("restarts", extraction.restarts, "Runs of VCA, of which the best fitting is kept", {.min = 1, .max = 256});
  fields.add("library", library, "Spectra to name the endmembers by", {.takes_file = true});
  fields.add("library_scale", library_scale,
             "The spectra of --library and --endmembers are divided by this. auto: by 100, 10000 or their inverses, "
             "where that is plainly how they differ from the cube",
             {.min = 1e-30, .max = 1e30, .words = {"auto"}});
  fields.add("max_angle", max_angle,
             "An endmember is unidentified if no spectrum of --library is within so many radians",
             {.min = 0, .max = 3.15});
}

hsi::ExtractionSettings EndmemberOptions::settings(const Run& run, Index endmembers) const {
  return {endmembers, extraction.method, extraction.restarts, run.common.seed};
}

std::string EndmemberOptions::extractor() const { return extractor_names[static_cast<int>(extraction.method)]; }

std::optional<hsi::LibraryMatches> EndmemberOptions::match(const Matrix& endmembers, const Cube& cube,
                                                           const std::vector<Index>& used) const {
  if (library.empty()) return std::nullopt;
  const io::SpectraSource source(library);
  const auto spectra = read_spectra_for(source, cube, used);
  return with_prefix(source.path,
                     [&] { return hsi::LibraryMatches(endmembers, spectra.values, spectra.names, max_angle); });
}

Schema mixture_schema() {
  return cube_schema() +
         Schema{dimension("endmember", "number of the endmember"),
                {"endmember_name", {"endmember"}, "name of the endmember", ""},
                {.name = "endmembers",
                 .dimensions = {"endmember", "band"},
                 .long_name = "spectrum in scaled units",
                 .role = Role::spectra,
                 .title = "Endmembers"},
                dimension("match", "rank of a library spectrum, from the nearest"),
                {"library/spectrum", {"endmember", "match"}, "position in the library", ""},
                {"library/name", {"endmember", "match"}, "name in the library, if it is near enough", ""},
                {"library/angle", {"endmember", "match"}, "spectral angle", "rad"},
                {.name = "abundances",
                 .dimensions = {"endmember", "y", "x"},
                 .long_name = "fraction of the pixel",
                 .role = Role::map,
                 .title = "Abundances",
                 .range = std::pair(0.0, 1.0)}};
}

Schema statistics_schema() {
  return Schema{// xarray cannot use one dimension twice in an array.
                dimension("band2", "position of the band in the file"),
                {.name = "mean",
                 .dimensions = {"band"},
                 .long_name = "mean of the scaled values",
                 .role = Role::spectra,
                 .title = "Mean spectrum"},
                {"covariance", {"band", "band2"}, "covariance of the scaled values, with divisor N-1"},
                {"false_alarm", {"false_alarm"}, "false-alarm rate"},
                {"virtual_dimensionality", {"false_alarm"}, "estimated number of signal sources"},
                {.name = "band_priority",
                 .dimensions = {"band"},
                 .long_name = "score under the ranking criterion",
                 .role = Role::curve,
                 .title = "Band scores"},
                dimension("count", "number of endmembers"),
                {.name = "residual_by_count",
                 .dimensions = {"count"},
                 .long_name = "least RMS residual of so many endmembers, over the RMS of the pixels",
                 .role = Role::curve,
                 .title = "Residual against the number of endmembers"},
                dimension("selected_band", "rank of the band, from the best"),
                {"selected_bands", {"selected_band"}, "position of the band in the file", ""}} +
         moments_schema();
}

Json add_statistics(engine::Result& result, const Cube& cube, const hsi::Measurement& measured,
                    const hsi::AnalysisSettings& settings, const hsi::Analysis& analysis,
                    const std::vector<Index>& selected) {
  const auto& moments = measured.moments;
  add_bands(result, cube, moments.bands);
  result.add("band2", moments.bands);
  result.add("mean", moments.mean);
  result.add("covariance", moments.covariance.values());
  result.add("false_alarm", settings.used_false_alarms());
  result.add("virtual_dimensionality", analysis.dimensionality);
  const auto counts = first_indices(std::ssize(analysis.residual_by_count) + 1);
  result.add("count", std::span(counts).subspan(1));
  result.add("residual_by_count", analysis.residual_by_count);
  result.add("band_priority", analysis.priority);
  result.add_counting_dimension("selected_band", std::ssize(selected));
  result.add("selected_bands", select(moments.bands, selected));
  add_raw_moments(result, cube, measured);

  const auto best = std::span(analysis.ranking).first(std::min<std::size_t>(10, moments.bands.size()));
  Json summary = {{"bands", cube.layout.bands},
                  {"scale", cube.scale},
                  {"bands_used", moments.bands.size()},
                  {"pixels_used", moments.pixels},
                  {"estimator", estimator_names[static_cast<int>(settings.used_estimator())]},
                  {"virtual_dimensionality", analysis.dimensionality},
                  {"criterion", criterion_names[static_cast<int>(settings.criterion)]},
                  {"best_bands", select(moments.bands, best)}};
  set_wavelength_range(summary, cube, moments.bands);
  if (const auto known = wavelengths_nm(cube, select(moments.bands, best)); !known.empty())
    summary["best_wavelengths_nm"] = known;
  return summary;
}

void add_endmembers(engine::Result& result, const Matrix& spectra, const std::vector<std::string>& names) {
  result.add_counting_dimension("endmember", spectra.rows());
  result.add("endmembers", spectra.values());
  if (!names.empty()) result.add("endmember_name", names);
}

Json add_matches(engine::Result& result, const hsi::LibraryMatches& matches) {
  result.add_counting_dimension("match", matches.per_endmember);
  result.add("library/spectrum", matches.numbers);
  result.add("library/name", matches.names);
  result.add("library/angle", matches.angles);
  auto summary = Json::array();
  for (Index i = 0; i < std::ssize(matches.names); ++i) {
    summary[i / matches.per_endmember].push_back(
        {{"name", matches.names[i]}, {"spectrum", matches.numbers[i]}, {"angle", matches.angles[i]}});
  }
  return summary;
}

std::string describe_findings(const Json& summary) {
  const auto word = [&](const char* key) { return summary.at(key).get<std::string>(); };
  const auto numbers = [&](const char* key) { return summary.at(key).get<std::vector<Index>>(); };
  auto text = fmt::format("Virtual dimensionality ({}): {}\nBest bands ({}): {}\n", word("estimator"),
                          describe_dimensionality(numbers("virtual_dimensionality")), word("criterion"),
                          fmt::join(numbers("best_bands"), ", "));
  if (const auto known = summary.value("best_wavelengths_nm", std::vector<double>{}); !known.empty())
    text += fmt::format("  They lie at {:.0f} nm\n", fmt::join(known, ", "));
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

}  // namespace tessera
