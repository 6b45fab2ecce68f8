#pragma once

#include <cfloat>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/parameters.hpp"

namespace tessera {

/// A value of a TOML file, which knows where it stands. Its errors name the file, the line and the key.
struct TomlNode {
  enum class Kind { scalar, list, table };

  Kind kind = Kind::table;
  std::string key;                 ///< in lower case, with `_` for `-`; a list's items have the list's
  std::string place;               ///< "sweep.toml: line 7"
  std::string text;                ///< of a scalar, as it would be typed on the command line
  std::vector<TomlNode> children;  ///< in the order of the file

  [[noreturn]] void refuse(const std::string& cause) const;
  /// Runs `work`, and refuses this node with the cause of an input error that it throws.
  template <class Work>
  decltype(auto) blame(const Work& work) const {
    return with_prefix(key.empty() ? place : place + ": " + key, work);
  }

  /// The entries of what must be a table.
  [[nodiscard]] const std::vector<TomlNode>& entries() const;
  /// Null if the table has no such key.
  [[nodiscard]] const TomlNode* find(std::string_view name) const;
  [[nodiscard]] const TomlNode& at(std::string_view name) const;
  /// Refuses a key of the table that is not among `known`, and names the nearest that is.
  void allow_only(const std::vector<std::string>& known) const;

  /// A list's items, or else this node alone.
  [[nodiscard]] std::vector<TomlNode> items() const;
  /// The text of what must be a scalar.
  [[nodiscard]] const std::string& scalar() const;
  /// Checked as the command line checks it.
  [[nodiscard]] Value value(const Parameter& parameter) const;
  [[nodiscard]] double real(double min = -DBL_MAX, double max = DBL_MAX) const;
  [[nodiscard]] Index count(Index min, Index max) const;

  /// Sets each parameter that the table names, and refuses any other key.
  void read_into(Parameters& parameters, const std::vector<Parameter>& table) const;
};

std::vector<std::string> names_of(const std::vector<Parameter>& table);

/// "false_alarm" for "False-Alarm" or "false alarm".
std::string as_key(std::string_view typed);

}  // namespace tessera
