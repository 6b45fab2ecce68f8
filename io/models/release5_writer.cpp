#include <fmt/core.h>
#include <matio.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/error.hpp"
#include "io/models/dpm_files.hpp"

namespace tessera::io {
namespace {

using MatPart = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

/// Makes the arrays of a MATLAB variable, and owns them until they are put into others.
class MatParts {
 public:
  using Record = std::vector<std::pair<const char*, matvar_t*>>;

  matvar_t* numbers(std::vector<double> values, bool is_column = false) {
    const std::size_t across = values.empty() ? 0 : 1;
    std::array shape{is_column ? values.size() : across, is_column ? across : values.size()};
    return own(Mat_VarCreate(nullptr, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape.data(), values.data(), 0));
  }
  matvar_t* number(double value) { return numbers({value}); }
  matvar_t* extent(dpm::Extent size) {
    return numbers({static_cast<double>(size.rows), static_cast<double>(size.columns)});
  }

  matvar_t* text(std::string value) {
    const auto letters = std::ranges::count_if(value, [](char byte) { return (byte & 0xC0) != 0x80; });
    std::array shape{std::size_t{1}, static_cast<std::size_t>(letters)};
    return own(Mat_VarCreate(nullptr, MAT_C_CHAR, MAT_T_UTF8, 2, shape.data(), value.data(), 0));
  }

  matvar_t* cells(const std::vector<matvar_t*>& values) {
    std::array shape{std::size_t{1}, values.size()};
    auto* made = own(Mat_VarCreate(nullptr, MAT_C_CELL, MAT_T_CELL, 2, shape.data(), nullptr, 0));
    for (int i = 0; auto* value : values) Mat_VarSetCell(made, i++, release(value));
    return made;
  }

  /// A struct array; the records have the same fields.
  matvar_t* structs(const std::vector<Record>& records, const char* name = nullptr) {
    std::vector<const char*> fields;
    for (const auto& [field, value] : records.front()) fields.push_back(field);
    std::array shape{std::size_t{1}, records.size()};
    auto* made = own(Mat_VarCreateStruct(name, 2, shape.data(), fields.data(), static_cast<unsigned>(fields.size())));
    for (std::size_t i = 0; i < records.size(); ++i) {
      for (const auto& [field, value] : records[i]) Mat_VarSetStructFieldByName(made, field, i, release(value));
    }
    return made;
  }

 private:
  matvar_t* own(matvar_t* part) {
    if (part == nullptr) throw std::bad_alloc();
    return parts_.emplace_back(part, Mat_VarFree).get();
  }
  matvar_t* release(matvar_t* part) { return std::ranges::find(parts_, part, &MatPart::get)->release(); }

  std::vector<MatPart> parts_;
};

/// Each filter gets a terminal and a symbol that deforms it, as in release 5's own mixtures. Numbers count from 1.
class Release5Grammar : MatParts {
 public:
  static constexpr double bias_feature = 10;

  matvar_t* variable(const dpm::Model& model) {
    add_symbol("N", {}, nullptr);
    std::vector<Record> components;
    auto smallest = model.padding;
    for (const auto& rule : model.components()) {
      std::vector<double> symbols;
      std::vector<matvar_t*> anchors;
      for (const auto& [symbol, anchor, deformation] : rule.terms) {
        symbols.push_back(add_part(model.filters[model.symbols[symbol].filter.value()], deformation));
        anchors.push_back(numbers({1.0 * anchor.x, 1.0 * anchor.y, 1.0 * anchor.octaves}));
      }
      components.push_back(rule_of("S", 1, symbols, rule, components.size() + 1, {"anchor", cells(anchors)}));
      smallest = {std::min(smallest.rows, rule.window.rows), std::min(smallest.columns, rule.window.columns)};
    }
    rules_.front() = structs(components);
    const auto count = [&](const auto& list) { return number(static_cast<double>(list.size())); };
    const Record features{{"sbin", number(model.cell_side_px)},
                          {"dim", number(dpm::cell_features)},
                          {"truncation_dim", number(dpm::truncation_feature + 1)},
                          {"extra_octave", number(model.extra_octave ? 1 : 0)},
                          {"bias", number(bias_feature)}};
    return structs({{{"class", text(model.object_class)},
                     {"year", text("")},
                     {"note", text("tessera detect-train")},
                     {"filters", structs(filters_)},
                     {"rules", cells(rules_)},
                     {"symbols", structs(symbols_)},
                     {"numfilters", count(filters_)},
                     {"numblocks", count(blocks_)},
                     {"numsymbols", count(symbols_)},
                     {"start", number(1)},
                     {"maxsize", extent(model.padding)},
                     {"minsize", extent(smallest)},
                     {"interval", number(model.interval)},
                     {"sbin", number(model.cell_side_px)},
                     {"thresh", number(model.threshold)},
                     {"working_thresh", number(model.working_threshold.value())},
                     {"type", text("M")},
                     {"blocks", structs(blocks_)},
                     {"features", structs({features})}}},
                   "model");
  }

 private:
  double add_block(const char* type, const std::vector<double>& weights, std::vector<double> shape = {}) {
    const auto size = static_cast<double>(weights.size());
    if (shape.empty()) shape = {1, size};
    blocks_.push_back({{"w", numbers(weights, true)},
                       {"lb", numbers(std::vector<double>(weights.size(), -INFINITY), true)},
                       {"learn", number(0)},
                       {"reg_mult", number(0)},
                       {"dim", number(size)},
                       {"shape", numbers(shape)},
                       {"type", text(type)}});
    return static_cast<double>(blocks_.size());
  }

  double add_symbol(const char* type, const std::vector<double>& filter, matvar_t* rules) {
    symbols_.push_back({{"type", text(type)}, {"filter", numbers(filter)}});
    rules_.push_back(rules);
    return static_cast<double>(symbols_.size());
  }

  Record rule_of(const char* type, double symbol, const std::vector<double>& below, const dpm::Rule& rule,
                 std::size_t place, Record::value_type own_field, std::vector<double> blocks = {}) {
    const double offset = add_block("O", {0});
    const double priors = add_block("O", {rule.constant.begin(), rule.constant.end()});
    blocks.insert(blocks.end(), {offset, priors});
    return {{"type", text(type)},
            {"lhs", number(symbol)},
            {"rhs", numbers(below)},
            {"detwindow", extent(rule.window)},
            {"shiftwindow", extent(rule.shift)},
            {"i", number(static_cast<double>(place))},
            own_field,
            {"offset", structs({{{"blocklabel", number(offset)}}})},
            {"loc", structs({{{"blocklabel", number(priors)}}})},
            {"blocks", numbers(blocks)}};
  }

  double add_part(const dpm::Filter& filter, const std::optional<dpm::Deformation>& deformation) {
    const auto [rows, columns] = filter.size;
    std::vector<double> weights(filter.weights.size());
    for (int i = 0; i < std::ssize(weights); ++i)
      weights[i] =
          filter.weights[(i % rows * columns + i / rows % columns) * dpm::cell_features + i / (rows * columns)];
    const double terminal = add_symbol("T", {static_cast<double>(filters_.size() + 1)}, numbers({}));
    filters_.push_back(
        {{"blocklabel", number(add_block("F", weights, {1.0 * rows, 1.0 * columns, dpm::cell_features}))},
         {"size", extent(filter.size)},
         {"flip", number(0)},
         {"symbol", number(terminal)}});
    // Release 5 holds a root in place by a cost that no move is worth.
    const auto [x, y] = deformation.value_or(dpm::Deformation{{1000, 0}, {1000, 0}});
    const double costs = add_block("D", {x.quadratic, x.linear, y.quadratic, y.linear});
    auto* def = structs({{{"blocklabel", number(costs)}, {"flip", number(0)}}});
    return add_symbol("N", {}, structs({rule_of("D", terminal + 1, {terminal}, {}, 1, {"def", def}, {costs})}));
  }

  std::vector<Record> blocks_;
  std::vector<Record> filters_;
  std::vector<Record> symbols_;
  std::vector<matvar_t*> rules_;  ///< of each symbol
};

}  // namespace

void write_release5_model(const Path& path, const dpm::Model& model) {
  Release5Grammar grammar;
  auto* variable = grammar.variable(model);
  mat_t* file = Mat_CreateVer(path.c_str(), "MATLAB 5.0 MAT-file, written by Tessera", MAT_FT_MAT5);
  const bool is_written = file != nullptr && Mat_VarWrite(file, variable, MAT_COMPRESSION_ZLIB) == 0;
  const bool is_closed = file != nullptr && Mat_Close(file) == 0;
  const auto cause = last_system_error();
  try {
    // matio does not notice a full disk, but reading the file back does.
    if (is_written && is_closed) detail::read_release5_model(path);
  } catch (const InputError&) {
    throw SystemError(fmt::format("{}: was not written whole: {}", path.string(), cause));
  }
  if (!is_written || !is_closed) throw SystemError(fmt::format("{}: cannot be written: {}", path.string(), cause));
}

}  // namespace tessera::io
