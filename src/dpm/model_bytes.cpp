#include "dpm/model_bytes.hpp"

#include <algorithm>
#include <functional>
#include <type_traits>

#include "base/error.hpp"

namespace tessera::dpm {
namespace {

/// Hands each run of plain bytes in a value to `move`, which either reads or fills it. The bindings name every member,
/// so a new one cannot be forgotten.
struct Walk {
  std::function<void(char*, std::size_t)> move;

  template <class... Values>
  void operator()(Values&... values) const {
    (visit(values), ...);
  }

  template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
  void visit(Plain& value) const { move(reinterpret_cast<char*>(&value), sizeof(value)); }

  template <class Sequence>
  requires requires(Sequence values) { values.resize(0); }
  void visit(Sequence& values) const {
    auto size = values.size();
    visit(size);
    values.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename Sequence::value_type>) {
      move(reinterpret_cast<char*>(values.data()), size * sizeof(values.front()));
    } else {
      for (auto& value : values) visit(value);
    }
  }

  void visit(BoxRegression& regression) const {
    for (auto& side : regression) visit(side);
  }

  void visit(Filter& filter) const {
    auto& [size, weights] = filter;
    (*this)(size, weights);
  }

  void visit(Rule& rule) const {
    auto& [terms, constant, window, shift] = rule;
    (*this)(terms, constant, window, shift);
  }

  void visit(Symbol& symbol) const {
    auto& [filter, rules] = symbol;
    (*this)(filter, rules);
  }

  void visit(Model& model) const {
    auto& [name, object_class, side, interval, extra, skipped, threshold, working, padding, filters, symbols, start,
           regressions] = model;
    (*this)(name, object_class, side, interval, extra, skipped, threshold, working, padding, filters, symbols, start,
            regressions);
  }
};

}  // namespace

std::string to_bytes(std::vector<Model> models) {
  std::string bytes;
  Walk{[&](const char* run, std::size_t size) { bytes.append(run, size); }}(models);
  return bytes;
}

std::vector<Model> models_in(std::string_view bytes) {
  std::vector<Model> models;
  Walk{[&](char* run, std::size_t size) {
    require(size <= bytes.size(), "a model arrived cut short");
    std::copy_n(bytes.begin(), size, run);
    bytes.remove_prefix(size);
  }}(models);
  return models;
}

}  // namespace tessera::dpm
