#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/parameters.hpp"

namespace tessera {

/// What an option accepts, beyond what its type says.
struct Rules {
  double min = -std::numeric_limits<double>::max();
  double max = std::numeric_limits<double>::max();
  /// Accepted besides numbers and files. An `optional` is unset under the first, which is then its default: "auto".
  std::vector<std::string> words{};
  bool takes_file = false;        ///< any other text names a file, as it always does for a path
  bool is_size = false;           ///< in bytes, and typed as 256M
  bool splits_at_commas = false;  ///< of a list of texts
  bool changes_result = true;
};

/// An option that takes a number, one of several words, or perhaps a file.
template <class Number>
struct NumberOr {
  std::optional<Number> number{};
  std::string text{};
};

/// Goes through the members of a job's options, which `void declare(Fields&)` lists. Their initial values are the
/// defaults. The same list gives the table of parameters, and fills the options from a task's values.
class Fields {
 public:
  /// Collects the table.
  Fields() = default;
  /// Fills the members.
  explicit Fields(const Parameters& given) : given_(&given) {}

  void add(const char* name, bool& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, Index& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, int& member, std::string_view help, Rules rules = {});
  void add(const char* name, double& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, float& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, std::optional<Index>& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, std::optional<double>& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, NumberOr<Index>& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, NumberOr<double>& member, std::string_view help, const Rules& rules = {});
  /// Texts, paths and lists are empty when they are not given.
  void add(const char* name, std::string& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, std::filesystem::path& member, std::string_view help, Rules rules = {});
  void add(const char* name, std::vector<double>& member, std::string_view help, const Rules& rules = {});
  void add(const char* name, std::vector<std::string>& member, std::string_view help, const Rules& rules = {});

  /// One of `rules.words`. They are in the order of an enumeration; for a `bool`, the first is true.
  void choice(const char* name, std::string& member, std::string_view help, const Rules& rules);
  template <class Enum>
  void choice(const char* name, std::optional<Enum>& member, std::string_view help, const Rules& rules) {
    constexpr int flip = std::is_same_v<Enum, bool> ? 1 : 0;
    const int place = choose(name, member ? static_cast<int>(*member) ^ flip : -1, help, rules);
    member = place < 0 ? std::nullopt : std::optional(static_cast<Enum>(place ^ flip));
  }
  template <class Enum>
  void choice(const char* name, Enum& member, std::string_view help, const Rules& rules) {
    std::optional chosen = member;
    choice(name, chosen, help, rules);
    member = *chosen;
  }

  std::vector<Parameter> table;

 private:
  /// Adds a row with `initial` as its default, or looks up what was given.
  Value exchange(const char* name, Parameter::Kind kind, Value initial, std::string_view help, const Rules& rules);
  template <class Number>
  void add_number(const char* name, NumberOr<Number>& member, std::string_view help, const Rules& rules);
  template <class Number>
  void add_number(const char* name, std::optional<Number>& member, std::string_view help, const Rules& rules);
  int choose(const char* name, int initial, std::string_view help, const Rules& rules);

  const Parameters* given_ = nullptr;
};

/// `Rules::words` from a subject's own list of names.
template <class Names>
std::vector<std::string> words_of(const Names& names) {
  return {names.begin(), names.end()};
}

template <class Options>
std::vector<Parameter> parameters_of() {
  Fields fields;
  Options options{};
  options.declare(fields);
  return std::move(fields.table);
}

template <class Options>
Options options_from(const Parameters& parameters) {
  Fields fields(parameters);
  Options options{};
  options.declare(fields);
  return options;
}

}  // namespace tessera
