#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "emulate/ipu/registers.hpp"

namespace tessera::ipu {
namespace {

/// `to` issues at least `cycles` after the `from` of `distance` iterations before.
struct Dependence {
  int from;
  int to;
  int cycles;
  int distance;
};

/// Each operation's dependences, in either direction.
using Graph = std::vector<std::vector<Dependence>>;

Graph dependences_of(const Loop& loop, const Core& core) {
  const auto& operations = loop.operations;
  Graph graph(operations.size());
  const auto add = [&](Dependence edge) {
    graph[edge.from].push_back(edge);
    graph[edge.to].push_back(edge);
  };
  for (int to = 0; to < std::ssize(operations); ++to) {
    const auto& later = operations[to];
    for (const auto [from, distance] : later.operands) add({from, to, operations[from].latency(core), distance});
    for (int from = 0; is_memory(later.unit) && from < std::ssize(operations); ++from) {
      const auto& earlier = operations[from];
      const int distance = from < to ? 0 : 1;
      if (earlier.unit != later.unit || (earlier.is_final && distance > 0)) continue;
      if (later.code == Opcode::store) {
        add({from, to, 1, distance});
      } else if (earlier.code == Opcode::store) {
        add({from, to, earlier.latency(core), distance});
      }
    }
  }
  return graph;
}

/// The shortest interval that the units and slots allow, and which of them sets it.
std::pair<int, std::string> resource_bound(const Loop& loop, const Core& core) {
  PerUnit<int> uses{};
  for (const auto& operation : loop.operations) ++uses.of(operation.unit);
  const int plain_slots = static_cast<int>(core.slots.size()) - core.count(Unit::accelerator);
  const Index plain_operations = std::ssize(loop.operations) - uses.of(Unit::accelerator);
  const auto hosts_hamming = [](const Slot& slot) { return slot.of(Unit::accelerator) && slot.of(Unit::hamming); };
  std::pair<int, std::string> bound = {
      divide_up(plain_operations, plain_slots + std::ranges::count_if(core.slots, hosts_hamming)), "issue slots"};
  for (std::size_t kind = 0; kind < uses.size(); ++kind) {
    const auto unit = static_cast<Unit>(kind);
    if (uses[kind] == 0) continue;
    if (core.count(unit) == 0) {
      throw InputError(fmt::format("the variant '{}' needs at least 1 {} unit for its {} kernel, but the core has 0",
                                   variant_names.at(static_cast<int>(core.variant)), name_of(unit), loop.kernel));
    }
    const auto cycles = static_cast<int>(divide_up(uses[kind], core.count(unit))) * core.units[kind].interval;
    if (cycles >= bound.first) bound = {cycles, name_of(unit)};
  }
  return bound;
}

/// Tries one interval. Operations are placed from the last to the first, each as late as it can go, so that results
/// wait in registers as briefly as they can. Cycles count back from 0 until all are placed.
class Attempt {
 public:
  Attempt(const Loop& loop, const Core& core, const Graph& graph, int interval)
      : operations_(loop.operations),
        core_(core),
        graph_(graph),
        interval_(interval),
        places_(operations_.size()),
        turns_(core.slots.size(), std::vector<Turn>(interval)),
        operands_(core.slots.size()),
        spare_turns_(core.slots.size(), interval) {
    for (const auto& operation : operations_) {
      for (std::size_t slot = 0; slot < core.slots.size(); ++slot) {
        if (core.slots[slot].of(operation.unit) && !has_a_choice(operation.unit)) --spare_turns_[slot];
      }
    }
  }

  /// Empty if the interval is too short.
  std::vector<Place> place_all() {
    int start = 0;
    for (auto operation = static_cast<int>(operations_.size()); operation-- > 0;) {
      if (!place(operation)) return {};
      // An initial value is set one interval before its operation first runs.
      start = std::min(start, places_[operation].cycle - (operations_[operation].initial ? interval_ : 0));
    }
    for (auto& place : places_) place.cycle -= start;
    return places_;
  }

  [[nodiscard]] bool ran_out_of_turns() const { return ran_out_of_turns_; }

 private:
  /// One slot in one cycle of the interval.
  struct Turn {
    bool issues = false;
    PerUnit<bool> is_busy{};
  };

  Turn& turn(int slot, int cycle) { return turns_[slot][(cycle % interval_ + interval_) % interval_]; }

  [[nodiscard]] bool has_a_choice(Unit unit) const { return core_.count(unit) > 1; }

  bool is_free(int slot, int cycle, Unit unit) {
    if (!core_.slots[slot].of(unit) || turn(slot, cycle).issues) return false;
    if (has_a_choice(unit) && spare_turns_[slot] <= 0) return false;
    for (int later = 0; later < core_.units.of(unit).interval; ++later) {
      if (turn(slot, cycle + later).is_busy.of(unit)) return false;
    }
    return true;
  }

  bool place(int operation) {
    const auto& own = operations_[operation];
    int earliest = INT_MIN;
    int latest = -own.latency(core_);
    for (const auto [from, to, cycles, distance] : graph_[operation]) {
      const int gap = cycles - distance * interval_;
      if (from == to && gap > 0) return false;
      if (to > operation) latest = std::min(latest, places_[to].cycle - gap);
      if (from > operation) earliest = std::max(earliest, places_[from].cycle + gap);
    }
    for (int cycle = latest; cycle > latest - interval_; --cycle) {
      if (cycle < earliest) return false;
      // Of the free slots, the one that has read least so far has most registers to spare.
      int chosen = -1;
      for (int slot = 0; slot < std::ssize(core_.slots); ++slot) {
        if (is_free(slot, cycle, own.unit) && (chosen < 0 || operands_[slot] < operands_[chosen])) chosen = slot;
      }
      if (chosen < 0) continue;
      turn(chosen, cycle).issues = true;
      for (int later = 0; later < core_.units.of(own.unit).interval; ++later)
        turn(chosen, cycle + later).is_busy.of(own.unit) = true;
      operands_[chosen] += own.operands.size();
      if (has_a_choice(own.unit)) --spare_turns_[chosen];
      places_[operation] = {cycle, chosen};
      return true;
    }
    ran_out_of_turns_ = true;
    return false;
  }

  const std::vector<Operation>& operations_;
  const Core& core_;
  const Graph& graph_;
  int interval_;
  std::vector<Place> places_;
  std::vector<std::vector<Turn>> turns_;
  std::vector<std::size_t> operands_;
  std::vector<int> spare_turns_;  ///< of each slot, beyond those of the operations that no other slot can issue
  bool ran_out_of_turns_ = false;
};

int length_of(const Loop& loop, const std::vector<Place>& places, const Core& core) {
  int length = 0;
  for (std::size_t operation = 0; operation < places.size(); ++operation) {
    const auto& own = loop.operations[operation];
    length = std::max(length, places[operation].cycle + std::max(own.latency(core), core.units.of(own.unit).interval));
  }
  return length;
}

}  // namespace

Schedule schedule(const Loop& loop, const Core& core) {
  const auto [bound, scarcest] = resource_bound(loop, core);
  const auto graph = dependences_of(loop, core);
  int fewest_registers = INT_MAX;
  for (Schedule found{loop, bound, 1, {}, scarcest};; ++found.interval) {
    Attempt attempt(loop, core, graph, found.interval);
    const auto places = attempt.place_all();
    if (places.empty()) {
      // A unit that is busy for most of the interval is still what limits it.
      found.limit = 4 * bound >= 3 * found.interval ? scarcest : attempt.ran_out_of_turns() ? "issue slots" : "latency";
      continue;
    }
    found.length = length_of(loop, places, core);
    fewest_registers = std::min(fewest_registers, allocate_registers(places, core, found));
    if (fewest_registers <= core.registers) return found;
    found.limit = "registers";
    // Once iterations no longer overlap, a longer interval frees no register.
    if (found.interval < found.length - std::ranges::min(places, {}, &Place::cycle).cycle) {
      constexpr int finest_share = 32;
      found.interval += found.interval / finest_share;
      continue;
    }
    throw TooFewRegisters(fmt::format("the {} kernel needs {} registers in a slot, but the core has {}", loop.kernel,
                                      fewest_registers, core.registers));
  }
}

}  // namespace tessera::ipu
