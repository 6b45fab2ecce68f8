#include "jobs/presentation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "jobs/cube_job.hpp"
#include "jobs/presentations.hpp"

namespace tessera {
namespace {

/// Adds the strongest regions, of one plane's target or of all, and returns their peaks.
std::vector<double> outline_regions(const ResultView& result, std::optional<Index> plane, io::Quicklook& look) {
  constexpr std::size_t max_regions = 15;
  constexpr Index red = 3;
  std::vector<double> peaks;
  if (!result.has("regions/peak")) return peaks;
  std::vector<std::string> columns = {"regions/peak", "regions/first_sample", "regions/first_line",
                                      "regions/last_sample", "regions/last_line"};
  if (plane && result.has("regions/target")) columns.emplace_back("regions/target");
  Index number = -1;
  io::StoredTable(result, columns).for_each_row([&](const io::StoredTable::Row& row) {
    ++number;
    if (row.size() > 5 && row[5][0] != static_cast<double>(*plane)) return true;
    peaks.push_back(row[0][0]);
    look.outlines.push_back({std::to_string(number), {row[1][0], row[2][0], row[3][0] + 1, row[4][0] + 1}, {}, red});
    return peaks.size() < max_regions;
  });
  return peaks;
}

/// The bands for red, green and blue, and what to call the image. False colours are of the bands that the job `used`.
std::pair<std::array<Index, 3>, std::string> colour_bands(const Cube& cube, const std::vector<Index>& used) {
  constexpr double max_distance_nm = 50;
  const auto wavelengths = io::in_nanometres(cube.wavelengths);
  std::array<Index, 3> bands{};
  bool is_true = !wavelengths.empty();
  for (int channel = 0; is_true && channel < 3; ++channel) {
    const auto distance = [&](Index band) { return std::abs(wavelengths[band] - std::array{640, 550, 460}[channel]); };
    bands[channel] = std::ranges::min(used, {}, distance);
    // A job may use only the infrared.
    if (distance(bands[channel]) > max_distance_nm)
      bands[channel] = std::ranges::min(first_indices(cube.layout.bands), {}, distance);
    is_true = distance(bands[channel]) <= max_distance_nm;
  }
  // From 400 to 2500 nm, these fall in the short-wave infrared, the near infrared and the visible.
  if (!is_true) bands = {used[used.size() * 2 / 3], used[(used.size() + 2) / 4], used[used.size() / 10]};
  if (wavelengths.empty())
    return {bands, fmt::format("False colour: bands {}, {} and {}", bands[0], bands[1], bands[2])};
  return {bands, fmt::format("{} colour: {:.0f}, {:.0f} and {:.0f} nm", is_true ? "True" : "False",
                             wavelengths[bands[0]], wavelengths[bands[1]], wavelengths[bands[2]])};
}

io::Quicklook cube_quicklook(const ResultView& result, Index max_side) {
  const auto input =
      options_from<CubeInput>(Parameters(parameters_of<CubeInput>(), result.json_attribute("parameters")));
  const auto cube = input.open(input.request(first_input(result), std::filesystem::temp_directory_path())).cube;
  const auto& layout = cube.layout;
  const ImageSize full{layout.lines, layout.samples};
  if (result.has("y") &&
      full != ImageSize{result.shape("y", {io::any_extent})[0], result.shape("x", {io::any_extent})[0]})
    throw InputError(cube.name + ": has another size now");
  const auto used = result.has("band") ? result.indices("band") : first_indices(layout.bands);
  if (used.empty() || std::ranges::min(used) < 0 || std::ranges::max(used) >= layout.bands)
    throw InputError(cube.name + ": has other bands now");
  const auto [chosen, caption] = colour_bands(cube, used);

  const Index step = divide_up(std::max(full.rows, full.columns), max_side);
  const ImageSize size{divide_up(full.rows, step), divide_up(full.columns, step)};
  std::array<std::vector<float>, 3> channels;
  std::vector<std::byte> strip;
  LineRange held{0, 0};
  for (Index y = 0; y < full.rows; y += step) {
    if (y >= held.first + held.count) {
      const Index lines = std::clamp<Index>(256 * mebibyte / layout.line_bytes(), 1, cube.lines_per_read);
      held = {y, std::min(lines - y % lines, full.rows - y)};
      strip.resize(held.count * layout.line_bytes());
      cube.read(held, strip.data());
    }
    with_sample_type(layout.type, [&, &chosen = chosen]<class Sample>(Sample /*of_the_type*/) {
      for (int channel = 0; channel < 3; ++channel) {
        for (Index x = 0; x < full.columns; x += step) {
          const auto stored = static_cast<double>(
              reinterpret_cast<const Sample*>(strip.data())[layout.offset(y - held.first, x, chosen[channel])]);
          channels[channel].push_back(stored == cube.no_data ? NAN : static_cast<float>(stored));
        }
      }
    });
  }
  io::Quicklook look{caption, io::stretched(channels, size), {}, full};
  outline_regions(result, std::nullopt, look);
  return look;
}

/// A map of scores shows its regions, and its colours reach from the background to them.
void amend_score_map(const ResultView& result, const Dataset& map, Index plane, io::Quicklook& look) {
  if (!result.has("threshold") || map.name != result.datasets(Role::map).front().name) return;
  const auto thresholds = result.file().read_numbers("/threshold");
  auto peaks = outline_regions(result, plane, look);
  if (plane < std::ssize(thresholds)) peaks.push_back(thresholds[plane]);
  std::erase_if(peaks, [](double peak) { return !std::isfinite(peak); });
  if (peaks.empty()) return;
  std::ranges::sort(peaks);
  const auto typical = static_cast<float>(peaks[peaks.size() / 2]);
  look.range = {std::min(look.range->min, typical), std::max(look.range->max, typical)};
}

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

/// Each identified endmember, under its nearest spectrum of the library, which is read again.
void add_library_matches(io::Page& page, const ResultView& result) {
  constexpr Index max_charts = 12;
  constexpr Index slate = 9;
  if (!result.has("library/spectrum")) return;
  const auto names = endmember_names(result);
  const auto bands = result.indices("band");
  const auto shape = result.shape("library/spectrum", {std::ssize(names), io::any_extent});
  const auto numbers = result.indices("library/spectrum");
  const auto angles = result.doubles("library/angle", shape);
  const auto endmembers = result.doubles("endmembers", {std::ssize(names), std::ssize(bands)});
  Cube cube;
  cube.wavelengths = result.doubles("moments/wavelength");
  cube.layout.bands = std::ssize(cube.wavelengths);
  cube.wavelength_units = result.text_attribute("units", "wavelength");
  if (result.wavelengths_nm().empty()) cube.wavelengths.clear();
  io::Spectra library;
  try {
    for (const Index band : bands) checked_index(result, cube.layout.bands, static_cast<double>(band));
    library =
        read_spectra_for(io::SpectraSource(result.json_attribute("parameters").value("library", "")), cube, bands);
    if (std::ranges::any_of(numbers, [&](Index number) { return number < 0 || number >= library.values.rows(); }))
      throw InputError("it has other spectra now");
  } catch (const InputError& error) {
    return page.add_heading("Against the library",
                            fmt::format("Not drawn, since the library is not as the job read it: {}", error.what()));
  }
  page.add_heading("Against the library", "Each endmember with its nearest spectrum, which is scaled to it");
  for (Index e = 0; e < std::min(max_charts, shape[0]) && shape[1] > 0; ++e) {
    const Index number = numbers[e * shape[1]];
    const auto own = std::span(endmembers).subspan(e * bands.size(), bands.size());
    std::vector<double> nearest(library.values.row(number).begin(), library.values.row(number).end());
    double product = 0;
    double square = 0;
    for (std::size_t band = 0; band < own.size(); ++band) {
      if (std::isnan(nearest[band])) continue;
      product += own[band] * nearest[band];
      square += nearest[band] * nearest[band];
    }
    for (double& value : nearest) value *= product / square;
    io::Chart chart{names[e],
                    cube.wavelengths.empty() ? "band" : "wavelength (nm)",
                    "",
                    {result.over_bands("endmember", own),
                     result.over_bands(library.names.empty() ? "library" : library.names[number], nearest)}};
    chart.series[0].colour = e;
    chart.series[1].colour = e == slate ? 0 : slate;
    chart.series[1].style = io::Series::Style::dashed;
    chart.subtitle = fmt::format("Spectral angle: {:.3f} rad", angles[e * shape[1]]);
    chart.is_small = true;
    page.add(chart);
  }
}

void amend_transform_chart(const ResultView& /*result*/, const Dataset& dataset, io::Chart& chart) {
  constexpr std::size_t max_vectors = 4;
  if (dataset.name == "basis" && chart.series.size() > max_vectors) {
    chart.series.resize(max_vectors);
    chart.title += fmt::format(" (the first {})", max_vectors);
  }
  chart.has_logarithmic_y = dataset.name == "eigenvalues";
}

std::string why_materials_differ(const ResultView& result, const Dataset& map) {
  return map.name == "abundances" && result.has("endmember_line")
             ? "each scene found its own endmembers, so a band of the mosaic is not one material; map them all with "
               "the endmembers of one pool"
             : "";
}

std::string why_components_differ(const ResultView& result, const Dataset& map) {
  return map.name == "components" && !result.json_attribute("parameters").value("background", Json()).is_string()
             ? "each scene has its own components, so they do not match at the seams; give them all one pool as the "
               "background"
             : "";
}

}  // namespace

Presentation scores_presentation() { return {.quicklook = cube_quicklook, .amend_map = amend_score_map}; }

Presentation transform_presentation() {
  return {
      .why_not_comparable = why_components_differ, .quicklook = cube_quicklook, .amend_chart = amend_transform_chart};
}

Presentation cover_presentation() { return {.fractions = "fractions", .quicklook = cube_quicklook}; }

Presentation synth_presentation() { return {.labels = unmix_labels, .fractions = "abundances"}; }

Presentation pool_presentation() {
  return {.labels = unmix_labels, .amend_chart = amend_unmix_chart, .add_figures = add_library_matches};
}

Presentation unmix_presentation() {
  auto presentation = pool_presentation();
  presentation.why_not_comparable = why_materials_differ;
  presentation.fractions = "abundances";
  presentation.quicklook = cube_quicklook;
  return presentation;
}

}  // namespace tessera
