#include "emulate/ipu/loop.hpp"

namespace tessera::ipu {

Value Loop::emit(Operation operation) {
  operations.push_back(std::move(operation));
  return {static_cast<int>(operations.size()) - 1};
}

Value Loop::load(Unit memory, Scalar address, Index pitch) { return emit({Opcode::load, memory, {}, address, pitch}); }

void Loop::store(Unit memory, Scalar address, Value value, Index pitch) {
  emit({Opcode::store, memory, {value}, address, pitch});
}

Value Loop::apply(Opcode code, Value a, Value b) { return emit({code, Unit::alu, {a, b}}); }

Value Loop::apply(Opcode code, Value a, Index constant) { return emit({code, Unit::alu, {a}, {constant}}); }

}  // namespace tessera::ipu
