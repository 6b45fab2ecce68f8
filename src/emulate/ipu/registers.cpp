#include "emulate/ipu/registers.hpp"

#include <algorithm>
#include <map>

namespace tessera::ipu {
namespace {

/// A result's stay in one slot's registers.
struct Stay {
  int arrives = 0;
  int last_read = 0;
  std::vector<int> registers;  ///< for each of the iterations after which the bundles repeat
};

/// Which registers of a slot are taken in each cycle of the repeating bundles.
class RegisterFile {
 public:
  explicit RegisterFile(int period) : period_(period) {}

  /// The first that is free from cycle `first` to `last`.
  int take(int first, int last) {
    for (std::size_t number = 0;; ++number) {
      auto& taken = number < taken_.size() ? taken_[number] : taken_.emplace_back(period_);
      int cycle = first;
      while (cycle <= last && !taken[cycle % period_]) ++cycle;
      if (cycle <= last) continue;
      for (cycle = first; cycle <= last; ++cycle) taken[cycle % period_] = true;
      return static_cast<int>(number);
    }
  }

 private:
  int period_;
  std::vector<std::vector<bool>> taken_;
};

}  // namespace

int allocate_registers(const std::vector<Place>& places, const Core& core, Schedule& schedule) {
  const auto& operations = schedule.loop.operations;
  const int interval = schedule.interval;
  std::vector<std::map<int, Stay>> stays(operations.size());
  int copies = 1;
  for (std::size_t reader = 0; reader < operations.size(); ++reader) {
    for (const auto [source, distance] : operations[reader].operands) {
      auto& stay = stays[source][places[reader].slot];
      stay.arrives = places[source].cycle + operations[source].latency(core);
      stay.last_read = std::max(stay.last_read, places[reader].cycle + distance * interval);
      copies = std::max(copies, (stay.last_read - stay.arrives) / interval + 1);
    }
  }

  const int period = copies * interval;
  std::vector files(core.slots.size(), RegisterFile(period));
  int used = 0;
  for (int copy = 0; copy < copies; ++copy) {
    for (auto& by_slot : stays) {
      for (auto& [slot, stay] : by_slot) {
        stay.registers.push_back(files[slot].take(stay.arrives + copy * interval, stay.last_read + copy * interval));
        used = std::max(used, stay.registers.back() + 1);
      }
    }
  }

  schedule.bundles.assign(period, {});
  for (int copy = 0; copy < copies; ++copy) {
    for (int operation = 0; operation < std::ssize(operations); ++operation) {
      const auto [cycle, slot] = places[operation];
      Issue issue{operation, slot, cycle / interval};
      std::ranges::transform(operations[operation].operands, issue.sources.begin(), [&, own = slot](Value value) {
        return stays[value.operation].at(own).registers[(copy + copies - value.distance) % copies];
      });
      for (const auto& [target, stay] : stays[operation]) issue.targets.push_back({target, stay.registers[copy]});
      schedule.bundles[(cycle + copy * interval) % period].push_back(std::move(issue));
    }
  }
  return used;
}

}  // namespace tessera::ipu
