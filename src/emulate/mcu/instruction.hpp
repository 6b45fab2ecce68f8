#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tessera::mcu {

/// What the timing of an instruction depends on. Registers are given as masks.
struct Instruction {
  enum class Kind : std::uint8_t { other, data, divide, load, store, if_then, float_arithmetic, float_divide };

  Kind kind = Kind::other;
  std::uint8_t bytes = 0;   ///< 0 until it is decoded
  std::uint8_t cycles = 1;  ///< with no stall, overlap or refill
  bool uses_fpu = false;
  bool may_branch = false;
  bool is_conditional = false;
  bool is_signed = false;  ///< of a division, as are the next two
  std::uint8_t dividend = 0;
  std::uint8_t divisor = 0;
  std::uint16_t writes = 0;
  std::uint16_t addresses_with = 0;
  std::uint32_t writes_floats = 0;
  std::uint32_t reads_floats = 0;  ///< without the addend of a multiply-accumulate, which is read a cycle late
};

/// Gives Thumb instructions the cycles of Arm's Cortex-M4 Technical Reference Manual, sections 3.3 and 7.2.3.
class Decoder {
 public:
  Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  /// The instruction that `code` starts with.
  [[nodiscard]] Instruction decode(std::string_view code) const;

 private:
  std::size_t capstone_ = 0;
};

}  // namespace tessera::mcu
