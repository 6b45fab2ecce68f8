#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/portable.hpp"
#include "stereo/settings.hpp"

namespace tessera::ipu {

constexpr int lanes = 32;
constexpr int lane_bits = 16;
/// A vector is a stretch of a line, or a block of this shape.
constexpr int block_rows = 4;
constexpr int block_columns = lanes / block_rows;
constexpr int max_latency = 255;
constexpr int max_accelerators = 16;

/// Kinds of functional unit. `vmem` and `bamem` are the load/store units of those memories.
enum class Unit { alu, shuffle, vmem, bamem, hamming, accelerator };
constexpr std::array<const char*, 6> unit_names = {"alu", "shuffle", "vmem", "bamem", "hamming", "accelerator"};
constexpr const char* name_of(Unit unit) { return unit_names.at(static_cast<int>(unit)); }
constexpr bool is_memory(Unit unit) { return unit == Unit::vmem || unit == Unit::bamem; }

template <class T>
struct PerUnit : std::array<T, unit_names.size()> {
  T& of(Unit unit) { return (*this)[static_cast<int>(unit)]; }
  [[nodiscard]] const T& of(Unit unit) const { return (*this)[static_cast<int>(unit)]; }
};

/// The steps of Iorga, "Exploring Depth Estimation on Intel IPU Platform" (2015). Each keeps those before it.
enum class Variant {
  separate,
  accelerator,
  sparse_census,
  hamming_instruction,
  bamem,
  merged,
  no_bamem_writes,
  vmem_as_bamem
};
constexpr std::array<const char*, 8> variant_names = {
    "separate", "accelerator", "sparse-census",   "hamming-instruction",
    "bamem",    "merged",      "no-bamem-writes", "vmem-as-bamem"};

struct UnitSpec {
  int latency = 1;        ///< cycles from issue until the result can be read
  int interval = 1;       ///< cycles from one issue to the next
  int store_latency = 1;  ///< of a memory: cycles until a load sees a store
  Index vectors = 0;      ///< of a memory
  /// Of one, in per cent of the base core; of a memory, for each `base_vectors`.
  std::optional<double> area_percent{};

  bool operator==(const UnitSpec&) const = default;
};

struct DmaSpec {
  Index read_startup = 0;
  Index write_startup = 0;
  Index cycles_per_vector = 1;

  bool operator==(const DmaSpec&) const = default;
};

constexpr Index base_vectors = 2048;

/// In per cent of the base core, whose parts Iorga does not price. docs/ipu.md gives the reasons.
struct AreaAssumptions {
  double slot_percent = 3;
  double register_percent = 0.2;
  double alu_percent = 5;
  double shuffle_percent = 3;
  double vmem_percent = 45;  ///< for each `base_vectors`
};

/// The units of an issue slot.
using Slot = PerUnit<bool>;

struct Core {
  Variant variant = Variant::separate;
  stereo::Pattern pattern = stereo::Pattern::checker24;
  double clock_mhz = 1;
  int registers = 0;  ///< of each slot
  std::vector<Slot> slots{};
  PerUnit<UnitSpec> units{};
  DmaSpec dma{};
  AreaAssumptions area{};

  /// Each accelerator gets a slot of its own. Hamming units go one to a slot, first where no memory keeps it busy.
  void add_units(int accelerators, int hamming_units);

  [[nodiscard]] int count(Unit unit) const;
};

}  // namespace tessera::ipu
