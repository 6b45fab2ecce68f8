#include "io/spectra/table_labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "io/cubes/wavelengths.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera::io {
namespace {

/// Below this, numbers with no label could as well be percentages or the bands' numbers.
constexpr double min_plain_nanometres = 150;

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// A word that heads the spectra's names, and is no spectrum's own.
bool heads_names(const std::string& name) {
  const auto words = words_in_name(name);
  return !words.empty() && is_one_of(words.back(), {"name", "names", "material", "class", "species", "label", "id",
                                                    "category", "endmember", "filename"});
}

bool names_no_spectrum(const std::string& name) {
  const auto words = words_in_name(name);
  const auto is_label = [](const std::string& word) {
    return is_one_of(word, {"band", "bands", "channel", "index", "number", "no", "bbl", "class", "label", "id", "date",
                            "year", "latitude", "longitude", "lat", "lon", "unnamed"});
  };
  return names_widths(name) || name == "Unnamed: 0" || (!words.empty() && std::ranges::all_of(words, is_label));
}

bool are_close(std::span<const double> some, std::span<const double> others) {
  return std::ranges::equal(some, others, [](double a, double b) { return std::abs(a - b) <= 2e-3 * std::abs(b); });
}

void transpose(TextTable& table) {
  table.values = table.values.transposed();
  std::swap(table.row_names, table.column_names);
  if (table.spectra_are_rows) table.spectra_are_rows = !*table.spectra_are_rows;
}

void take_wavelengths(TextTable& table, std::span<const double> row, const std::string& name) {
  const auto values = to_nanometres({row.begin(), row.end()}, units_in_heading(name));
  if (table.wavelengths.empty()) {
    table.wavelengths = values;
    table.wavelength_heading = name;
    table.spectra_are_rows = true;
  } else if (!are_close(in_nanometres(values), in_nanometres(table.wavelengths))) {
    throw InputError("it has several lists of wavelengths that differ; give each spectrum a file of its own");
  }
  if (std::ranges::any_of(row, [](double value) { return !std::isfinite(value); }))
    throw InputError("one of its wavelengths is missing");
  if (2 * std::set(row.begin(), row.end()).size() <= row.size())
    throw InputError(
        "its wavelengths repeat, as if the spectra stood one after another; give each a column of its own");
}

/// Whether a first row whose name does not settle it holds wavelengths. Refuses where that would be a guess.
bool leads_with_wavelengths(const Matrix& values, Index first, const std::string& name,
                            const std::vector<double>& known, const char* kind_of_line) {
  const auto row = values.row(first);
  if (are_wavelengths(row, name, known)) return true;
  double greatest_other = 0;
  for (const double value : values.values().subspan((first + 1) * row.size()))
    greatest_other = std::fmax(greatest_other, value);
  // A few values rise by chance.
  if (row.size() < 8 || !is_mostly_monotonic(row) || std::ranges::max(row) <= std::max(1.0, greatest_other))
    return false;
  if (std::ranges::min(row) > 10 * greatest_other) return true;
  if (!name.empty() && !is_wavelength_grid(row)) return false;
  throw InputError(
      fmt::format("the first {} goes from {} to {}, so it could be wavelengths or a spectrum; head it 'wavelength', or "
                  "put another first",
                  kind_of_line, row.front(), row.back()));
}

void take_label_rows(TextTable& table, const std::vector<double>& known, const char* kind_of_line) {
  const Index rows = table.values.rows();
  const auto name_of_row = [&](Index row) { return table.row_names.empty() ? std::string() : table.row_names[row]; };
  std::vector<bool> is_label(rows);
  for (Index row = 0; row < rows; ++row) {
    const auto name = name_of_row(row);
    // "Soil at the sensor's wavelengths" is a spectrum.
    if (!names_wavelengths(name) || (words_in_name(name).size() > 3 && !is_mostly_monotonic(table.values.row(row))))
      continue;
    take_wavelengths(table, table.values.row(row), name);
    is_label[row] = true;
  }
  std::vector<Index> kept;
  for (Index row = 0; row < rows; ++row) {
    if (is_label[row]) continue;
    const auto values = table.values.row(row);
    const auto name = name_of_row(row);
    const bool leads = kept.empty() && row + 1 < rows;
    if (leads && counts_up(values)) continue;
    if (leads && table.wavelengths.empty() && (!names_no_spectrum(name) || heads_names(name) || values[0] >= 300) &&
        leads_with_wavelengths(table.values, row, name, known, kind_of_line)) {
      take_wavelengths(table, values, name);
    } else if (!names_no_spectrum(name) && !are_close(values, table.wavelengths)) {
      kept.push_back(row);
    }
  }
  if (kept.empty()) throw InputError("holds wavelengths or labels, but no spectrum");
  table.values = table.values.select_rows(kept);
  if (!table.row_names.empty()) table.row_names = select(table.row_names, kept);
}

}  // namespace

bool are_wavelengths(std::span<const double> values, const std::string& name, const std::vector<double>& known) {
  if (same_wavelengths(values, known)) return true;
  if (values.size() < 3 || !is_mostly_monotonic(values)) return false;
  const auto [least, most] = std::ranges::minmax(values);
  if (least >= min_plain_nanometres) return heads_names(name) || is_wavelength_grid(values);
  const auto is_whole = [](double value) { return value == std::trunc(value); };
  return heads_names(name) && most > 1 && !std::ranges::all_of(values, is_whole);
}

void take_labels(TextTable& table, const std::vector<double>& known_wavelengths) {
  // Labels that are named outweigh any guess from numbers in the other direction.
  const bool starts_with_columns = std::ranges::any_of(table.column_names, names_wavelengths);
  if (!starts_with_columns) take_label_rows(table, known_wavelengths, "row");
  transpose(table);
  if (table.wavelengths.empty()) take_label_rows(table, known_wavelengths, "column");
  transpose(table);
}

}  // namespace tessera::io
