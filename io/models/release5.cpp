#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "io/matlab/reader.hpp"
#include "io/models/dpm_files.hpp"

namespace tessera::io {
namespace {

dpm::Extent extent_of(const MatlabValue& value) {
  const auto cells = value.integers(2);
  return {cells[0], cells[1]};
}

/// Numbers in the file count from 1.
class Release5 {
 public:
  explicit Release5(const MatlabValue& file) : file_(file), blocks_(file["blocks"]) {}

  [[nodiscard]] dpm::Model model() const {
    const auto features = file_["features"];
    if (features["dim"].integer() != dpm::cell_features) {
      throw InputError(
          fmt::format("its cells have {} features, not {}", features["dim"].integer(), dpm::cell_features));
    }
    dpm::Model model;
    model.object_class = file_["class"].text();
    model.cell_side_px = file_["sbin"].integer();
    model.interval = file_["interval"].integer();
    model.extra_octave = features["extra_octave"].number() != 0;
    model.threshold = file_["thresh"].number();
    if (file_.has("working_thresh")) model.working_threshold = file_["working_thresh"].number();
    const auto largest = file_["maxsize"].numbers(2);
    const auto whole = [](double cells) { return std::abs(cells) < 1e9 ? static_cast<int>(std::ceil(cells)) : -1; };
    model.padding = {whole(largest[0]), whole(largest[1])};
    model.start = file_["start"].integer() - 1;
    const auto filters = file_["filters"];
    for (Index i = 0; i < filters.size(); ++i) model.filters.push_back(filter(filters.at(i)));
    for (Index i = 0; i < file_["symbols"].size(); ++i) model.symbols.push_back(symbol(i, i == model.start));
    model.box_regressions = box_regressions();
    return model;
  }

 private:
  [[nodiscard]] std::vector<double> block(const MatlabValue& owner, Index count) const {
    return blocks_.at(owner["blocklabel"].integer() - 1)["w"].numbers(count);
  }

  [[nodiscard]] dpm::Filter filter(const MatlabValue& entry) const {
    const auto size = extent_of(entry["size"]);
    if (std::min(size.rows, size.columns) < 1 || std::max(size.rows, size.columns) > dpm::max_filter_side) {
      throw InputError(fmt::format("{} has {} x {} cells; a side may be 1 to {}", entry.name(), size.rows, size.columns,
                                   dpm::max_filter_side));
    }
    const auto stored = block(entry, Index{size.cells()} * dpm::cell_features);
    dpm::Filter filter{size, {}};
    for (int y = 0; y < size.rows; ++y) {
      for (int x = 0; x < size.columns; ++x) {
        for (int k = 0; k < dpm::cell_features; ++k) {
          filter.weights.push_back(static_cast<float>(stored[y + size.rows * (x + size.columns * k)]));
        }
      }
    }
    return entry["flip"].number() != 0 ? dpm::mirrored(filter) : filter;
  }

  [[nodiscard]] dpm::Symbol symbol(Index index, bool is_start) const {
    const auto entry = file_["symbols"].at(index);
    if (entry["type"].text() == "T") return {.filter = entry["filter"].integer() - 1};
    dpm::Symbol symbol;
    const auto rules = file_["rules"].at(index);
    for (Index i = 0; i < rules.size(); ++i) {
      auto& added = symbol.rules.emplace_back(rule(rules.at(i)));
      if (!is_start) continue;
      added.window = extent_of(rules.at(i)["detwindow"]);
      added.shift = extent_of(rules.at(i)["shiftwindow"]);
    }
    return symbol;
  }

  [[nodiscard]] dpm::Rule rule(const MatlabValue& entry) const {
    dpm::Rule rule;
    const double offset = block(entry["offset"], 1).front() * file_["features"]["bias"].number();
    std::ranges::transform(block(entry["loc"], std::ssize(rule.constant)), rule.constant.begin(),
                           [&](double prior) { return static_cast<float>(offset + prior); });
    const auto type = entry["type"].text();
    if (type == "D") {
      rule.terms.push_back({.symbol = entry["rhs"].integer() - 1, .deformation = deformation(entry["def"])});
    } else if (type == "S") {
      for (const int symbol : entry["rhs"].integers()) {
        const auto anchor = entry["anchor"].at(std::ssize(rule.terms)).integers(3);
        rule.terms.push_back({.symbol = symbol - 1, .anchor = {anchor[0], anchor[1], anchor[2]}});
      }
    } else {
      throw InputError(fmt::format("{} has the type '{}', not S or D", entry.name(), type));
    }
    return rule;
  }

  [[nodiscard]] dpm::Deformation deformation(const MatlabValue& entry) const {
    const auto stored = block(entry, 4);
    const std::vector<float> costs(stored.begin(), stored.end());
    return {{costs[0], entry["flip"].number() != 0 ? -costs[1] : costs[1]}, {costs[2], costs[3]}};
  }

  [[nodiscard]] std::vector<dpm::BoxRegression> box_regressions() const {
    std::vector<dpm::BoxRegression> regressions;
    for (Index i = 0; file_.has("bboxpred") && i < file_["bboxpred"].size(); ++i) {
      const auto entry = file_["bboxpred"].at(i);
      if (entry.size() == 0) return {};
      regressions.push_back(
          {entry["x1"].numbers(), entry["y1"].numbers(), entry["x2"].numbers(), entry["y2"].numbers()});
    }
    return regressions;
  }

  MatlabValue file_;
  MatlabValue blocks_;
};

}  // namespace

dpm::Model detail::read_release5_model(const Path& path) {
  const auto model = read_matlab_variable(path, "model", max_model_bytes);
  if (!model || !(model->has("rules") || model->has("rootfilters"))) {
    throw InputError(
        fmt::format("{}: is no DPM model: it has no struct 'model' with a grammar's rules", path.string()));
  }
  if (!model->has("blocks")) {
    throw InputError(fmt::format(
        "{}: has no model.blocks, so it is no model of release 5; earlier releases are not read", path.string()));
  }
  return with_prefix(path.string() + ": is a damaged model", [&] { return Release5(*model).model(); });
}

}  // namespace tessera::io
