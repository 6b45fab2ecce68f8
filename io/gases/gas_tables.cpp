#include "io/gases/gas_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/cubes/envi.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using hsi::plumes::GasTable;

constexpr Index max_gas_table_bytes = 64 * mebibyte;
constexpr Index max_concentrations = 64;
/// No gas takes a thousandth of the light per ppm m; methane takes some 2e-5 at most.
constexpr double max_unit_absorption = 1e-3;
constexpr double published_scale = 1e5;

/// Numbers by wavelength, and the last line of words above them.
struct SpectralRows {
  std::vector<std::string> heading;
  std::vector<double> wavelengths_nm;
  Matrix values;  ///< (column, wavelength)
  /// Of `heading`, if it stands below another and has numbers but for its first cell; else 0. Only the concentrations
  /// of a gas make such a heading.
  Index line_without_wavelength = 0;

  void check_heading_is_no_row() const {
    if (line_without_wavelength == 0) return;
    throw InputError(
        fmt::format("line {} starts with '{:.40}', which is no wavelength", line_without_wavelength, heading.front()));
  }
};

/// Sorts by wavelength, and keeps the first of equal ones, as where two spectrometers overlap.
void sort_by_wavelength(std::vector<double>& wavelengths_nm, Matrix& values) {
  if (!std::ranges::all_of(wavelengths_nm, [](double nm) { return nm > 0 && nm < 1e6; }))
    throw InputError("its wavelengths, which go before the values, must lie between 0 and 1 mm");
  auto order = first_indices(std::ssize(wavelengths_nm));
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return wavelengths_nm[a] < wavelengths_nm[b]; });
  const auto is_same = [&](Index a, Index b) { return wavelengths_nm[a] == wavelengths_nm[b]; };
  order.erase(std::unique(order.begin(), order.end(), is_same), order.end());
  if (order.size() < 2) throw InputError("has fewer than 2 wavelengths");
  wavelengths_nm = select(wavelengths_nm, order);
  values = values.select_columns(order);
}

bool is_numeric(const std::string& cell) { return number_in(cell).has_value(); }

bool names_remarks(const std::string& heading) {
  const auto word = lower_case(heading);
  return word.starts_with("remark") || word.starts_with("note") || word.starts_with("comment");
}

SpectralRows parse_spectral_rows(std::string_view text) {
  SpectralRows table;
  std::vector<std::vector<double>> columns;
  const auto lines = split_rows(text);
  const auto is_data = [](std::string_view line) { return !trim(line).empty() && !trim(line).starts_with('#'); };
  const auto last = std::find_if(lines.rbegin(), lines.rend(), is_data);
  const char separator = last == lines.rend() ? ' ' : separator_in(trim(*last), ' ');
  for (Index number = 1; number <= std::ssize(lines); ++number) {
    const auto line = trim(lines[number - 1]);
    if (line.starts_with('#') && !columns.empty()) continue;
    auto rows = parse_delimited(line.starts_with('#') ? line.substr(1) : line, separator);
    if (rows.empty()) continue;
    auto& cells = rows.front().cells;
    if (columns.empty() && (line.starts_with('#') || !number_in(cells.front()))) {
      const bool is_like_row = cells.size() > 1 && cells.size() == table.heading.size() && !line.starts_with('#') &&
                               std::all_of(cells.begin() + 1, cells.end(), is_numeric);
      table.line_without_wavelength = is_like_row ? number : 0;
      table.heading = cells;
      continue;
    }
    // A last column may hold remarks.
    const auto& heading = table.heading;
    if (cells.size() == heading.size() && names_remarks(heading.back())) cells.pop_back();
    if (columns.empty()) columns.resize(cells.size());
    if (cells.size() != columns.size())
      throw InputError(
          fmt::format("line {} has {} values, but those above have {}", number, cells.size(), columns.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      columns[i].push_back(number_in(cells[i]).value_or(NAN));
      if (!std::isfinite(columns[i].back()))
        throw InputError(fmt::format("line {} holds '{:.40}', which is no finite number", number, cells[i]));
    }
  }
  if (columns.size() == 2 && table.heading.size() == 2 && !names_wavelengths(table.heading[0]) &&
      names_wavelengths(table.heading[1]) && separator != ' ' && columns[0].front() < columns[1].front())
    std::swap(columns[0], columns[1]);
  if (columns.size() > 2 && counts_up(columns.front())) columns.erase(columns.begin());
  if (columns.size() < 2) throw InputError("needs a column of wavelengths, and values beside it");
  table.wavelengths_nm = in_nanometres(columns.front());
  table.values = {std::ssize(columns) - 1, std::ssize(table.wavelengths_nm)};
  for (Index row = 0; row < table.values.rows(); ++row)
    std::ranges::copy(columns[row + 1], table.values.row(row).begin());
  sort_by_wavelength(table.wavelengths_nm, table.values);
  return table;
}

GasTable radiance_table(std::vector<double> wavelengths_nm, std::vector<double> concentrations, Matrix values) {
  const bool rises = std::ranges::adjacent_find(concentrations, std::greater_equal()) == concentrations.end();
  if (concentrations.size() < 2 || !rises || !std::isfinite(concentrations.back() - concentrations.front()))
    throw InputError("needs radiances under at least 2 concentrations, in rising order");
  return {std::move(wavelengths_nm), std::move(concentrations), std::move(values)};
}

GasTable read_envi_gas_table(const Path& path) {
  const auto cube = open_envi_table(path).cube;
  const auto header = read_envi_header(path);
  return with_prefix(path, [&] {
    const auto& layout = cube.layout;
    if (layout.pixels() > max_concentrations || layout.lines * layout.line_bytes() > max_gas_table_bytes)
      throw InputError(fmt::format("has {} pixels, but a table has one for each concentration", layout.pixels()));
    if (cube.wavelengths.empty()) throw InputError("has no wavelengths");
    auto concentrations = header.reals("concentrations");
    // The table that mag1c publishes does not state them.
    if (concentrations.empty() && layout.pixels() == 7) concentrations = {0, 500, 1000, 2000, 4000, 8000, 16000};
    if (std::ssize(concentrations) != layout.pixels()) {
      throw InputError(
          fmt::format("needs 'concentrations = {{...}}' in its header, in ppm m, for its {} spectra", layout.pixels()));
    }
    std::vector<std::byte> stored(layout.lines * layout.line_bytes());
    cube.read({0, layout.lines}, stored.data());
    Matrix values(layout.pixels(), layout.bands);
    with_sample_type(layout.type, [&]<class Sample>(Sample) {
      for (Index pixel = 0; pixel < layout.pixels(); ++pixel) {
        for (Index band = 0; band < layout.bands; ++band) {
          const Index offset = layout.offset(pixel / layout.samples, pixel % layout.samples, band);
          values(pixel, band) =
              static_cast<double>(reinterpret_cast<const Sample*>(stored.data())[offset]) * cube.gain(band) +
              cube.offset(band);
        }
      }
    });
    auto wavelengths = in_nanometres(cube.wavelengths);
    sort_by_wavelength(wavelengths, values);
    return radiance_table(std::move(wavelengths), std::move(concentrations), std::move(values));
  });
}

}  // namespace

GasTable parse_gas_table(std::string_view text) {
  auto table = parse_spectral_rows(text);
  auto& heading = table.heading;
  auto& wavelengths = table.wavelengths_nm;
  auto& values = table.values;
  if (values.rows() > 1) {
    if (!heading.empty() && names_remarks(heading.back())) heading.pop_back();
    std::vector<double> concentrations;
    for (Index i = std::max<Index>(1, std::ssize(heading) - values.rows()); i < std::ssize(heading); ++i)
      concentrations.push_back(number_in(heading[i]).value_or(NAN));
    if (std::ssize(concentrations) != values.rows() ||
        std::ranges::any_of(concentrations, [](double amount) { return std::isnan(amount); })) {
      throw InputError(fmt::format(
          "has {} columns of values, but no heading with the concentration of each, such as 'nm,0,500,1000'",
          values.rows()));
    }
    return radiance_table(std::move(wavelengths), std::move(concentrations), std::move(values));
  }
  table.check_heading_is_no_row();
  const auto [lowest, highest] = std::ranges::minmax(values.values());
  if (!(-lowest > highest))
    throw InputError("is no unit absorption, which is negative: the change in the logarithm of the radiance per ppm m");
  for (double& value : values.values()) value /= -lowest > max_unit_absorption ? published_scale : 1;
  return {std::move(wavelengths), {}, std::move(values)};
}

GasTable read_gas_table(const Path& path) {
  const bool is_text = has_extension(path, {".txt", ".csv", ".tsv"});
  if (has_extension(path, {".hdr"}) || (!is_text && !envi_companions(path).empty())) return read_envi_gas_table(path);
  const auto text = read_spectral_table(path, max_gas_table_bytes);
  return with_prefix(path, [&] { return parse_gas_table(text); });
}

hsi::plumes::NoiseTable parse_noise_table(std::string_view text) {
  const auto rows = parse_spectral_rows(text);
  rows.check_heading_is_no_row();
  const auto& values = rows.values;
  if (values.rows() == 2 || values.rows() > 4) {
    throw InputError(fmt::format("has {} columns beside the wavelengths, but needs a standard deviation, or a, b and c",
                                 values.rows()));
  }
  hsi::plumes::NoiseTable table{rows.wavelengths_nm, {}};
  for (Index i = 0; i < values.columns(); ++i) {
    const double a = values(0, i);
    if (values.rows() == 1) {
      table.models.push_back({.offset = std::abs(a)});
    } else {
      table.models.push_back({a * a * values(1, i), a * a, a < 0 ? -values(2, i) : values(2, i)});
    }
  }
  return table;
}

std::vector<hsi::plumes::BandNoiseModel> read_noise(const Path& path, const std::vector<double>& centres_nm) {
  const auto text = read_spectral_table(path, max_gas_table_bytes);
  return with_prefix(path, [&] { return on_bands(parse_noise_table(text), centres_nm); });
}

}  // namespace tessera::io
