#include "hsi/cover/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera::hsi {
namespace {

/// How many spectra lack each band. Where none has a positive value, all do: libraries fill water bands with zeros.
std::vector<Index> spectra_lacking(const Matrix& spectra) {
  std::vector<Index> lacking(spectra.columns());
  for (Index band = 0; band < spectra.columns(); ++band) {
    bool is_lit = false;
    for (Index row = 0; row < spectra.rows(); ++row) {
      lacking[band] += std::isnan(spectra(row, band)) ? 1 : 0;
      is_lit = is_lit || spectra(row, band) > 0;
    }
    if (!is_lit) lacking[band] = spectra.rows();
  }
  return lacking;
}

/// The columns that all spectra have, unless a few short spectra would so take a quarter of the bands from the rest.
std::vector<Index> columns_to_keep(const Matrix& spectra) {
  const auto lacking = spectra_lacking(spectra);
  auto of_all = first_indices(spectra.columns());
  auto of_nearly_all = of_all;
  std::erase_if(of_all, [&](Index band) { return lacking[band] > 0; });
  std::erase_if(of_nearly_all, [&](Index band) { return 10 * lacking[band] > spectra.rows(); });
  return 4 * of_all.size() >= 3 * of_nearly_all.size() ? of_all : of_nearly_all;
}

}  // namespace

Classes::Classes(const std::vector<std::string>& labels) {
  std::map<std::string, std::string> spellings;
  for (const auto& label : labels) spellings.emplace(lower_case(label), label);
  if (std::ssize(spellings) > max_library_classes) {
    throw InputError(fmt::format("the spectra fall into {} classes, over the limit of {}; give --classes FILE:COLUMN",
                                 spellings.size(), max_library_classes));
  }
  std::vector<std::string> keys;
  for (const auto& entry : spellings) keys.push_back(entry.first);
  std::ranges::stable_sort(keys, in_natural_order);
  for (const auto& key : keys) names.push_back(spellings.at(key));
  for (const auto& label : labels) of_spectrum.push_back(std::ranges::find(keys, lower_case(label)) - keys.begin());
}

Index Library::start_of(Index class_number) const {
  return std::ranges::lower_bound(classes, class_number) - classes.begin();
}

Library Library::on_bands(const std::vector<Index>& kept) const {
  std::vector<Index> columns;
  for (const Index band : kept) columns.push_back(std::ranges::lower_bound(bands, band) - bands.begin());
  return {spectra.select_columns(columns), rows, classes, kept};
}

Matrix Library::class_means() const {
  Matrix means(class_count(), spectra.columns());
  for (Index row = 0; row < spectra.rows(); ++row) {
    const auto members = static_cast<double>(start_of(classes[row] + 1) - start_of(classes[row]));
    for (Index band = 0; band < spectra.columns(); ++band) means(classes[row], band) += spectra(row, band) / members;
  }
  return means;
}

Library usable_library(const Matrix& spectra, const std::vector<Index>& bands, const Classes& classes,
                       std::vector<std::string>& warnings) {
  const auto columns = columns_to_keep(spectra);
  if (columns.size() < bands.size()) {
    const auto finding = fmt::format("the spectra have no value at {} of the cube's {} bands",
                                     bands.size() - columns.size(), bands.size());
    if (4 * columns.size() < bands.size()) throw InputError(finding);
    warnings.push_back(finding + ", which are left out");
  }
  const auto covered = spectra.select_columns(columns);
  std::vector<Index> rows;
  std::vector<Index> unusable;
  for (Index row = 0; row < covered.rows(); ++row)
    (dot(covered.row(row), covered.row(row)) > 0 ? rows : unusable).push_back(row);
  std::ranges::stable_sort(rows, {}, [&](Index row) { return classes.of_spectrum[row]; });
  Library library{covered.select_rows(rows), rows, select(classes.of_spectrum, rows), select(bands, columns)};
  for (Index number = 0; number < std::ssize(classes.names); ++number) {
    if (library.start_of(number) < library.start_of(number + 1)) continue;
    throw InputError(fmt::format(
        "every spectrum of the class '{}' is all zeros, or lacks bands that the others have; take them out, or give "
        "--exclude-wavelengths for those bands",
        classes.names[number]));
  }
  if (!unusable.empty()) {
    warnings.push_back(
        fmt::format("{} spectra are all zeros or lack bands that the others have, and are left out: {:.200}",
                    unusable.size(), format_ranges(unusable)));
  }
  return library;
}

double reflectance_scale(const Matrix& spectra) {
  // Noise in the water bands reaches any height.
  std::vector<double> values(spectra.values().begin(), spectra.values().end());
  const auto high = values.begin() + std::ssize(values) * 99 / 100;
  std::nth_element(values.begin(), high, values.end());
  if (*high <= 2) return 1;
  if (*high <= 150) return 100;
  if (*high >= 1500 && *high <= 20'000) return 10'000;
  throw InputError(fmt::format(
      "its values reach {:.4g}, which does not tell what a reflectance of 1 is; give that as --library-scale", *high));
}

}  // namespace tessera::hsi
