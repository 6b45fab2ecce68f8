#pragma once

#include <string>
#include <vector>

#include "campaign/definition.hpp"

namespace tessera::campaign {

constexpr Index max_ranks = 1 << 20;

/// Refuses `node` if a campaign of so many tasks is over the limit.
void check_task_count(const TomlNode& node, double tasks);

/// The values of a list, of a range `{ from, to, count or step, log }` or of a scalar, each once.
std::vector<Value> read_values(const TomlNode& node, const Parameter& parameter);

/// Whether any setting gives the parameter a value.
bool is_swept(const Campaign& campaign, const std::string& name);

/// Reads the values of a campaign's parameters, and checks that the files they name exist.
class ValueReader {
 public:
  ValueReader(const Campaign& campaign, bool files_come_later)
      : campaign_(campaign), files_come_later_(files_come_later) {}

  [[nodiscard]] Setting setting(const TomlNode& table) const;
  /// The product of the cases, the lists and the ranges; the last in the file varies fastest.
  [[nodiscard]] std::vector<Setting> sweep(const TomlNode& table) const;

 private:
  [[nodiscard]] const Parameter& parameter_of(const TomlNode& node) const;
  [[nodiscard]] Value with_files_checked(const TomlNode& node, Value value) const;
  [[nodiscard]] std::vector<Setting> axis(const TomlNode& node, const TomlNode& sweep) const;

  const Campaign& campaign_;
  bool files_come_later_;
};

}  // namespace tessera::campaign
