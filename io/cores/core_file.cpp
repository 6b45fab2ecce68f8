#include "io/cores/core_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/toml/node.hpp"

namespace tessera::io {
namespace {

using ipu::Unit;

constexpr double max_area_percent = 1e6;

/// `names` are in the order of the enumeration.
template <class Enum>
Enum choice(const TomlNode& node, std::span<const char* const> names) {
  const Parameter row{.name = node.key, .kind = Parameter::Kind::word, .words = {names.begin(), names.end()}};
  return static_cast<Enum>(std::ranges::find(row.words, std::get<std::string>(node.value(row))) - row.words.begin());
}

Index count_or(const TomlNode& table, const char* key, Index default_value, Index least, Index most) {
  const auto* node = table.find(key);
  return node == nullptr ? default_value : node->count(least, most);
}

void read_slots(const TomlNode& list, ipu::Core& core) {
  constexpr std::size_t max_slots = 16;
  if (list.items().size() > max_slots) list.refuse(fmt::format("has more than {} issue slots", max_slots));
  for (const auto& units : list.items()) {
    if (units.kind != TomlNode::Kind::list) units.refuse(R"(needs a list for each slot: [["alu", "vmem"], ["alu"]])");
    auto& slot = core.slots.emplace_back(ipu::Slot{});
    for (const auto& name : units.items()) {
      const auto unit = choice<Unit>(name, ipu::unit_names);
      if (unit == Unit::accelerator) name.refuse("an accelerator has a slot of its own; count it under 'accelerators'");
      if (unit == Unit::hamming) name.refuse("Hamming units are placed for you; count them under 'hamming_units'");
      if (ipu::is_memory(unit) && core.count(unit) > 0) {
        name.refuse(fmt::format("{} has one port, and so one load/store unit", name.scalar()));
      }
      slot.of(unit) = true;
    }
  }
  if (core.slots.empty()) list.refuse("needs at least one issue slot");
}

ipu::UnitSpec read_unit(const TomlNode& table, Unit unit) {
  std::vector<std::string> keys = {"latency", "interval", "area_percent"};
  if (ipu::is_memory(unit)) keys.insert(keys.end(), {"store_latency", "vectors"});
  table.allow_only(keys);
  ipu::UnitSpec spec{.latency = static_cast<int>(table.at("latency").count(1, ipu::max_latency)),
                     .interval = static_cast<int>(count_or(table, "interval", 1, 1, ipu::max_latency))};
  if (const auto* area = table.find("area_percent")) spec.area_percent = area->real(0, max_area_percent);
  if (!ipu::is_memory(unit)) return spec;
  spec.store_latency = static_cast<int>(table.at("store_latency").count(1, ipu::max_latency));
  spec.vectors = table.at("vectors").count(1, Index{1} << 20);
  return spec;
}

ipu::DmaSpec read_dma(const TomlNode& table) {
  constexpr Index max_cycles = 1000000;
  table.allow_only({"read_startup", "write_startup", "cycles_per_vector"});
  return {table.at("read_startup").count(0, max_cycles), table.at("write_startup").count(0, max_cycles),
          count_or(table, "cycles_per_vector", 1, 1, max_cycles)};
}

void read_area(const TomlNode& table, ipu::AreaAssumptions& area) {
  table.allow_only({"slot_percent", "register_percent", "alu_percent", "shuffle_percent", "vmem_percent"});
  for (const auto& [key, price] : {std::pair{"slot_percent", &area.slot_percent},
                                   {"register_percent", &area.register_percent},
                                   {"alu_percent", &area.alu_percent},
                                   {"shuffle_percent", &area.shuffle_percent},
                                   {"vmem_percent", &area.vmem_percent}}) {
    if (const auto* node = table.find(key)) *price = node->real(0, max_area_percent);
  }
}

}  // namespace

ipu::Core read_core(const Path& path, const CoreOverrides& overrides) {
  auto root = read_toml(path);
  for (const auto& setting : overrides.settings) set_key(root, setting);
  root.allow_only({"variant", "pattern", "clock_mhz", "lanes", "lane_bits", "registers", "slots", "accelerators",
                   "hamming_units", "units", "dma", "area"});
  for (const auto& [key, has_flag] : {std::pair{"accelerators", overrides.accelerators.has_value()},
                                      {"hamming_units", overrides.hamming_units.has_value()},
                                      {"clock_mhz", overrides.clock_mhz.has_value()}}) {
    if (const auto* node = root.find(key); has_flag && node != nullptr && node->place == "--set")
      node->refuse("is also given by its own flag; leave out one of the two");
  }
  for (const auto& [key, only] : {std::pair{"lanes", ipu::lanes}, {"lane_bits", ipu::lane_bits}}) {
    if (count_or(root, key, only, 1, INT32_MAX) != only) root.at(key).refuse(fmt::format("only {} is emulated", only));
  }
  ipu::Core core{.variant = choice<ipu::Variant>(root.at("variant"), ipu::variant_names),
                 .pattern = choice<stereo::Pattern>(root.at("pattern"), stereo::pattern_names),
                 .clock_mhz = overrides.clock_mhz.value_or(root.at("clock_mhz").real(min_clock_mhz, max_clock_mhz)),
                 .registers = static_cast<int>(root.at("registers").count(1, 1024)),
                 .dma = read_dma(root.at("dma"))};
  read_slots(root.at("slots"), core);
  if (const auto* area = root.find("area")) read_area(*area, core.area);
  const Index accelerators =
      overrides.accelerators.value_or(count_or(root, "accelerators", 0, 0, ipu::max_accelerators));
  const Index hamming_units =
      overrides.hamming_units.value_or(count_or(root, "hamming_units", 0, 0, max_hamming_units));
  root.blame([&] { core.add_units(static_cast<int>(accelerators), static_cast<int>(hamming_units)); });

  const auto& units = root.at("units");
  units.allow_only({ipu::unit_names.begin(), ipu::unit_names.end()});
  for (std::size_t kind = 0; kind < core.units.size(); ++kind) {
    const auto unit = static_cast<Unit>(kind);
    if (core.count(unit) > 0 || units.find(name_of(unit)) != nullptr)
      core.units[kind] = read_unit(units.at(name_of(unit)), unit);
  }
  return core;
}

}  // namespace tessera::io
