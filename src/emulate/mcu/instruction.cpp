#include "emulate/mcu/instruction.hpp"

#include <capstone/capstone.h>

#include <bit>
#include <memory>
#include <span>

#include "base/error.hpp"

namespace tessera::mcu {
namespace {

using enum Instruction::Kind;
using Operands = std::span<const cs_arm_op>;

constexpr std::uint16_t program_counter = 1U << 15;
constexpr std::uint16_t stack_pointer = 1U << 13;

std::uint16_t core_mask(int name) {
  if (name >= ARM_REG_R0 && name <= ARM_REG_R12) return 1U << (name - ARM_REG_R0);
  return name == ARM_REG_SP ? stack_pointer : name == ARM_REG_LR ? 1U << 14 : name == ARM_REG_PC ? program_counter : 0;
}

std::uint16_t core_registers(Operands operands) {
  std::uint16_t mask = 0;
  for (const auto& operand : operands) mask |= operand.type == ARM_OP_REG ? core_mask(operand.reg) : 0;
  return mask;
}

std::uint32_t float_registers(Operands operands) {
  std::uint32_t mask = 0;
  for (const auto& operand : operands) {
    if (operand.type != ARM_OP_REG) continue;
    if (operand.reg >= ARM_REG_S0 && operand.reg <= ARM_REG_S31) mask |= 1U << (operand.reg - ARM_REG_S0);
    if (operand.reg >= ARM_REG_D0 && operand.reg <= ARM_REG_D15) mask |= 3U << 2 * (operand.reg - ARM_REG_D0);
  }
  return mask;
}

/// Returns false for an instruction that is not the FPU's.
bool describe_float(unsigned id, Operands operands, Instruction& to) {
  const auto compute = [&](Instruction::Kind kind, int cycles) {
    to.kind = kind;
    to.cycles = cycles;
    to.writes_floats = float_registers(operands.first(1));
    to.reads_floats = float_registers(operands.subspan(1));
  };
  const auto all = float_registers(operands);
  switch (id) {
    case ARM_INS_VADD:
    case ARM_INS_VSUB:
    case ARM_INS_VMUL:
    case ARM_INS_VNMUL:
    case ARM_INS_VABS:
    case ARM_INS_VNEG:
    case ARM_INS_VCVT:
    case ARM_INS_VCVTR:
    case ARM_INS_VCVTB:
    case ARM_INS_VCVTT: compute(float_arithmetic, 1); break;
    case ARM_INS_VMLA:
    case ARM_INS_VMLS:
    case ARM_INS_VNMLA:
    case ARM_INS_VNMLS:
    case ARM_INS_VFMA:
    case ARM_INS_VFMS:
    case ARM_INS_VFNMA:
    case ARM_INS_VFNMS: compute(float_arithmetic, 3); break;
    case ARM_INS_VDIV:
    case ARM_INS_VSQRT: compute(float_divide, 14); break;
    case ARM_INS_VMOV:
      compute(other,
              core_registers(operands) != 0 && operands[0].vector_index < 0 && operands[1].vector_index < 0 ? 2 : 1);
      break;
    case ARM_INS_VSTR:
    case ARM_INS_VSTMIA:
    case ARM_INS_VSTMDB:
    case ARM_INS_VPUSH: to.reads_floats = all; [[fallthrough]];
    case ARM_INS_VLDR:
    case ARM_INS_VLDMIA:
    case ARM_INS_VLDMDB:
    case ARM_INS_VPOP:
      to.cycles = 1 + std::popcount(all);
      to.addresses_with |= id == ARM_INS_VPUSH || id == ARM_INS_VPOP ? stack_pointer : core_registers(operands);
      break;
    case ARM_INS_VCMP:
    case ARM_INS_VCMPE:
    case ARM_INS_VMRS:
    case ARM_INS_VMSR: to.reads_floats = all; break;
    default: return false;
  }
  return true;
}

void describe_integer(unsigned id, Operands operands, Instruction& to) {
  const std::uint16_t first = core_registers(operands.first(operands.empty() ? 0 : 1));
  switch (id) {
    case ARM_INS_LDR:
    case ARM_INS_LDRB:
    case ARM_INS_LDRH:
    case ARM_INS_LDRSB:
    case ARM_INS_LDRSH:
    case ARM_INS_LDREX:
      to.kind = load;
      to.cycles = 2;
      to.writes = first;
      break;
    case ARM_INS_STR:
    case ARM_INS_STRB:
    case ARM_INS_STRH:
      to.kind = store;
      to.cycles = operands[1].mem.index == ARM_REG_INVALID ? 1 : 2;
      break;
    case ARM_INS_LDRD:
    case ARM_INS_STRD: to.cycles = 3; break;
    case ARM_INS_LDM:
    case ARM_INS_LDMDB: to.writes = core_registers(operands.subspan(1)); [[fallthrough]];
    case ARM_INS_STM:
    case ARM_INS_STMDB:
      to.cycles = operands.size();
      to.addresses_with = first;
      break;
    case ARM_INS_POP: to.writes = core_registers(operands); [[fallthrough]];
    case ARM_INS_PUSH:
      to.cycles = 1 + operands.size();
      to.addresses_with = stack_pointer;
      break;
    case ARM_INS_TBB:
    case ARM_INS_TBH: to.cycles = 2; [[fallthrough]];
    case ARM_INS_B:
    case ARM_INS_BL:
    case ARM_INS_BX:
    case ARM_INS_BLX:
    case ARM_INS_CBZ:
    case ARM_INS_CBNZ: to.writes = program_counter; break;
    case ARM_INS_SDIV:
    case ARM_INS_UDIV:
      to.kind = divide;
      to.cycles = 2;
      to.is_signed = id == ARM_INS_SDIV;
      to.dividend = std::countr_zero(core_mask(operands[1].reg));
      to.divisor = std::countr_zero(core_mask(operands[2].reg));
      break;
    case ARM_INS_IT: to.kind = if_then; break;
    case ARM_INS_CMP:
    case ARM_INS_CMN:
    case ARM_INS_TST:
    case ARM_INS_TEQ: break;
    default: to.kind = data; to.writes = first;
  }
}

}  // namespace

Decoder::Decoder() {
  const auto mode = static_cast<cs_mode>(CS_MODE_THUMB | CS_MODE_MCLASS);
  require(cs_open(CS_ARCH_ARM, mode, &capstone_) == CS_ERR_OK &&
              cs_option(capstone_, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK,
          "Capstone does not decode Thumb");
}

Decoder::~Decoder() { cs_close(&capstone_); }

Instruction Decoder::decode(std::string_view code) const {
  cs_insn* raw = nullptr;
  // What cannot be decoded cannot be executed either, so the emulator reports it.
  if (cs_disasm(capstone_, reinterpret_cast<const std::uint8_t*>(code.data()), code.size(), 0, 1, &raw) == 0)
    return {.bytes = 2};
  const auto release = [](cs_insn* one) { cs_free(one, 1); };
  const std::unique_ptr<cs_insn, decltype(release)> decoded(raw);
  const Operands operands(decoded->detail->arm.operands, decoded->detail->arm.op_count);
  Instruction instruction{.bytes = static_cast<std::uint8_t>(decoded->size)};
  for (const auto& operand : operands) {
    if (operand.type == ARM_OP_MEM)
      instruction.addresses_with = core_mask(operand.mem.base) | core_mask(operand.mem.index);
  }
  instruction.uses_fpu = describe_float(decoded->id, operands, instruction);
  if (!instruction.uses_fpu) describe_integer(decoded->id, operands, instruction);
  instruction.may_branch = (instruction.writes & program_counter) != 0;
  instruction.is_conditional =
      decoded->id == ARM_INS_CBZ || decoded->id == ARM_INS_CBNZ || decoded->detail->arm.cc != ARM_CC_AL;
  return instruction;
}

}  // namespace tessera::mcu
