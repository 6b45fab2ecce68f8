#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/sample_type.hpp"

namespace tessera {

/// What a dataset is to `export`, `report` and the xarray view.
enum class Role {
  none,
  map,      ///< its last dimensions are y and x. The first map that a result has is its main one
  spectra,  ///< its last dimension is the band
  table,    ///< the dimension of a table, whose columns are the datasets along it. The first is the main table
  curve,    ///< drawn along its last dimension, one line for each place of the one before
  boxes     ///< a column of (x0, y0, x1, y1) in pixels
};

/// One dataset that a job's result may have.
struct Dataset {
  /// "curve/recall" lies in the group /curve. "weights/*" stands for datasets whose names a model decides.
  std::string name;
  std::vector<std::string> dimensions{};  ///< its own name alone, for a dimension's coordinates
  std::string long_name{};
  std::string units = "1";  ///< empty for indices and text
  Role role = Role::none;
  SampleType type = SampleType::float32;  ///< of a table's column or of frames; other datasets take their values' type
  /// A report shows a map or a curve under this heading, and leaves out one that has none. For a table, it is the name
  /// that `export` knows it by.
  std::string title{};
  std::string indexes{};                             ///< the list of names that its values index; -1 is none of them
  std::string against{};                             ///< the abscissa of a curve; by default its last dimension
  std::optional<std::pair<double, double>> range{};  ///< of its colours or its axis; by default that of the values
};

using Schema = std::vector<Dataset>;

/// A dimension whose coordinates are names, or count from 0.
inline Dataset dimension(const std::string& name, const std::string& long_name) {
  return {name, {name}, long_name, ""};
}

/// The dimension of the table that `export` knows as `title`.
inline Dataset table_rows(const std::string& name, const std::string& long_name, const std::string& title) {
  return {name, {name}, long_name, "", Role::table, SampleType::int64, title};
}

inline Schema operator+(Schema first, const Schema& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

}  // namespace tessera
