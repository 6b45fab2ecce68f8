#include "emulate/ipu/area.hpp"

namespace tessera::ipu {
namespace {

constexpr int base_slots = 3;
constexpr int base_registers = 24;

/// A kind of unit as Iorga has it, with the timings that are fitted to the tables.
struct KnownUnit {
  int in_base_core;
  UnitSpec spec;
};

KnownUnit known_unit(Unit unit, const AreaAssumptions& assumed) {
  switch (unit) {
    case Unit::alu: return {base_slots, {3, 1, 1, 0, assumed.alu_percent}};
    case Unit::shuffle: return {1, {5, 5, 1, 0, assumed.shuffle_percent}};
    case Unit::vmem: return {1, {19, 1, 20, base_vectors, assumed.vmem_percent}};
    case Unit::bamem: return {0, {19, 1, 20, base_vectors, 68}};
    case Unit::hamming: return {0, {1, 1, 1, 0, 0.32}};
    case Unit::accelerator: break;
  }
  return {0, {42, 42, 1, 0, 22.75}};
}

bool is_faster(const UnitSpec& unit, const UnitSpec& other) {
  return unit.latency < other.latency || unit.interval < other.interval || unit.store_latency < other.store_latency;
}

}  // namespace

Area area_of(const Core& core) {
  const auto& assumed = core.area;
  // An accelerator's price includes its slot, with as many registers as the base core's have.
  const auto slots = static_cast<double>(core.slots.size());
  const double priced_slots = base_slots + core.count(Unit::accelerator);
  Area area;
  area.assumed_percent = (slots - priced_slots) * assumed.slot_percent +
                         (slots * core.registers - priced_slots * base_registers) * assumed.register_percent;
  double stated_percent = 0;
  for (std::size_t kind = 0; kind < core.units.size(); ++kind) {
    const auto unit = static_cast<Unit>(kind);
    const auto& spec = core.units[kind];
    const auto [in_base_core, known] = known_unit(unit, assumed);
    const double count = core.count(unit);
    const double known_price = known.area_percent.value_or(0);
    const double price = spec.area_percent.value_or(known_price);
    if (count > 0 && price == known_price && is_faster(spec, known)) area.unpriced = unit;
    const double size = is_memory(unit) ? static_cast<double>(spec.vectors) / base_vectors : 1;
    if (in_base_core > 0) {
      area.assumed_percent += count * size * price - in_base_core * known_price;
    } else {
      stated_percent += count * price;
      area.assumed_percent += count * (size - 1) * price;
    }
  }
  area.percent = stated_percent + area.assumed_percent;
  return area;
}

}  // namespace tessera::ipu
