#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "base/portable.hpp"

namespace tessera {

/// One row of a job's table. Flags, campaign keys, validation and help all come from it.
struct Parameter {
  enum class Kind { flag, integer, real, reals, bytes, word, text, texts };

  std::string name;  ///< as a campaign key: `false_alarm`
  Kind kind = Kind::text;
  std::string default_value{};  ///< the default, as a user would type it; empty for none
  std::string help{};
  double min = -std::numeric_limits<double>::max();
  double max = std::numeric_limits<double>::max();
  std::vector<std::string> words{};  ///< the choices of a `word`; for other kinds, words accepted besides
  bool takes_file = false;           ///< any other text names a file
  bool changes_result = true;

  [[nodiscard]] bool is_list() const { return kind == Kind::reals || kind == Kind::texts; }
  [[nodiscard]] std::string flag() const;
  /// What may follow the flag: "fcls|nnls|ucls", "auto|N|FILE".
  [[nodiscard]] std::string syntax() const;
};

using Value =
    std::variant<std::monostate, bool, Index, double, std::vector<double>, std::string, std::vector<std::string>>;

/// Checks what a user typed for `parameter`. The error's message says what is wrong, but not where it was typed.
Value parse_value(const Parameter& parameter, const std::vector<std::string>& typed);

/// A value as a user would type it.
std::string to_text(const Value& value);

/// A checked value for every row of a table.
class Parameters {
 public:
  Parameters() = default;
  /// The table's defaults.
  explicit Parameters(const std::vector<Parameter>& table);

  /// What `to_json` gave, over the defaults.
  Parameters(const std::vector<Parameter>& table, const Json& stored);

  void set(const std::string& name, Value value) { values_.at(name) = std::move(value); }
  [[nodiscard]] const Value& value(const std::string& name) const { return values_.at(name); }

  /// Nothing if the parameter is unset, or holds another kind of value.
  template <class T>
  [[nodiscard]] std::optional<T> find(const std::string& name) const {
    const T* held = std::get_if<T>(&value(name));
    return held == nullptr ? std::nullopt : std::optional(*held);
  }
  template <class T>
  [[nodiscard]] const T& get(const std::string& name) const {
    return std::get<T>(value(name));
  }
  [[nodiscard]] bool is(const std::string& name, const std::string& word) const { return value(name) == Value(word); }

  /// The words of a list of texts, which may also be joined by commas.
  [[nodiscard]] std::vector<std::string> listed(const std::string& name) const;

  [[nodiscard]] Json to_json() const;

 private:
  std::map<std::string, Value> values_;
};

}  // namespace tessera
