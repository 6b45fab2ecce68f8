#include <fmt/core.h>

#include "base/text.hpp"
#include "emulate/ipu/schedule.hpp"

namespace tessera::ipu {

std::string listing(const Schedule& schedule, const Core& core) {
  auto text = fmt::format("Inner loop of {}: an iteration starts every {} cycles and takes {}; limited by {}\n",
                          schedule.loop.kernel, schedule.interval, schedule.length, schedule.limit);
  const auto add_row = [&](const std::string& cycle, const std::vector<std::string>& cells) {
    auto row = fmt::format("{:<7}", cycle);
    for (const auto& cell : cells) row += fmt::format("{:<15}", cell);
    text += fmt::format("{}\n", trim(row));
  };
  std::vector<std::string> headings;
  for (std::size_t slot = 1; slot <= core.slots.size(); ++slot) headings.push_back(fmt::format("Issue slot {}", slot));
  add_row("Cycle", headings);
  bool has_final = false;
  for (int cycle = 0; cycle < schedule.interval; ++cycle) {
    std::vector<std::string> cells(core.slots.size());
    for (const auto& issue : schedule.bundles[cycle]) {
      const auto& operation = schedule.loop.operations[issue.operation];
      has_final = has_final || operation.is_final;
      cells[issue.slot] = fmt::format("{}{}{}",
                                      operation.unit == Unit::vmem    ? "VMEM "
                                      : operation.unit == Unit::bamem ? "BAMEM "
                                                                      : "",
                                      opcode_names.at(static_cast<int>(operation.code)), operation.is_final ? "*" : "");
    }
    add_row(std::to_string(cycle + 1), cells);
  }
  return has_final ? text + "* in the last iteration alone\n" : text;
}

}  // namespace tessera::ipu
