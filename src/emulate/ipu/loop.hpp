#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emulate/ipu/core.hpp"

// The vector instruction set, and loops written in it.
namespace tessera::ipu {

/// Lanes are unsigned, and a mask has all 16 bits of a lane set or none. Where an operation of two vectors is given
/// one, the scalar stands in every lane of the second.
enum class Opcode {
  load,   ///< from the scalar's address, counted in lanes; only BAMEM takes unaligned ones and blocks
  store,  ///< likewise
  set,    ///< the scalar
  add,
  subtract,
  multiply,
  bit_and,
  bit_or,
  bit_xor,
  shift_right,
  min,
  less,         ///< a mask
  select,       ///< the scalar where the first vector is set, else the second
  mask_before,  ///< the lanes whose column is less than the scalar
  align,        ///< the lanes of two vectors end to end, from the scalar on
  repeat_edge,  ///< column c takes column min(c + scalar, `last_column`)
  hamming,
  box,  ///< the 7x7 sums around the middle block's worth of 3 x 2 blocks, given row by row
};

constexpr std::array<const char*, 18> opcode_names = {
    "load",  "store", "set",  "add",    "subtract",    "multiply", "and",         "or",      "xor",
    "shift", "min",   "less", "select", "mask_before", "align",    "repeat_edge", "hamming", "box"};
constexpr int max_operands = 6;

/// What the scalar slots supply: one of the loop's arguments, plus an offset, plus a step for each iteration.
struct Scalar {
  static constexpr int no_argument = -1;

  Index offset = 0;
  Index step = 0;
  int argument = no_argument;

  [[nodiscard]] Index at(Index iteration, std::span<const Index> arguments) const {
    return offset + step * iteration + (argument == no_argument ? 0 : arguments[argument]);
  }
  Scalar operator+(Index more) const { return {offset + more, step, argument}; }
};

/// The result of an operation, so many iterations ago.
struct Value {
  int operation = 0;
  int distance = 0;
};

struct Operation {
  Opcode code;
  Unit unit = Unit::alu;
  std::vector<Value> operands{};
  Scalar scalar{};
  Index pitch = 0;  ///< lanes from one row of a block in memory to the next; 0 for a line
  int columns = lanes;
  int last_column = 0;
  std::optional<std::uint16_t> initial{};  ///< the result before the first iteration
  bool is_final = false;                   ///< runs in the last iteration alone

  [[nodiscard]] int latency(const Core& core) const {
    return code == Opcode::store ? core.units.of(unit).store_latency : core.units.of(unit).latency;
  }
};

/// The body of a counted loop, in program order.
struct Loop {
  std::string kernel;  ///< what its cycles count towards
  std::vector<Operation> operations{};

  Value emit(Operation operation);
  /// What the operation that is emitted next gave in the iteration before.
  [[nodiscard]] Value own_previous() const { return {static_cast<int>(operations.size()), 1}; }

  Value load(Unit memory, Scalar address, Index pitch = 0);
  void store(Unit memory, Scalar address, Value value, Index pitch = 0);
  Value apply(Opcode code, Value a, Value b);
  Value apply(Opcode code, Value a, Index constant);
};

}  // namespace tessera::ipu
