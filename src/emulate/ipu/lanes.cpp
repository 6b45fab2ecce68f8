#include "emulate/ipu/lanes.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace tessera::ipu {
namespace {

template <class Lane>
Vector each_lane(const Lane& lane) {
  Vector result;
  for (int i = 0; i < lanes; ++i) result[i] = static_cast<std::uint16_t>(lane(i));
  return result;
}

Vector box_sums(const Operands& blocks) {
  constexpr int side = 7;
  std::array<std::array<std::uint16_t, 2 * block_columns>, block_rows> down{};
  for (int row = 0; row < block_rows; ++row) {
    for (int y = row + 1; y <= row + side; ++y) {
      for (int half = 0; half < 2; ++half) {
        const auto& block = *blocks[y / block_rows * 2 + half];
        for (int x = 0; x < block_columns; ++x)
          down[row][half * block_columns + x] += block[y % block_rows * block_columns + x];
      }
    }
  }
  Vector sums{};
  for (int row = 0; row < block_rows; ++row) {
    for (int dx = 1; dx <= side; ++dx) {
      for (int x = 0; x < block_columns; ++x) sums[row * block_columns + x] += down[row][x + dx];
    }
  }
  return sums;
}

Vector aligned(const Vector& low, const Vector& high, Index first) {
  require(first >= 0 && first <= lanes, "align reaches past its two vectors");
  const std::array both = {low, high};
  Vector result;
  std::memcpy(&result, reinterpret_cast<const char*>(&both) + bytes_of<std::uint16_t>(first), sizeof(result));
  return result;
}

}  // namespace

Vector compute(const Operation& operation, const Operands& operands, Index scalar) {
  const auto spread = each_lane([&](int /*lane*/) { return scalar; });
  const Vector& a = operation.operands.empty() ? spread : *operands[0];
  const Vector& b = operation.operands.size() < 2 ? spread : *operands[1];
  const int columns = operation.columns;
  switch (operation.code) {
    case Opcode::set: return spread;
    case Opcode::add: return each_lane([&](int i) { return a[i] + b[i]; });
    case Opcode::subtract: return each_lane([&](int i) { return a[i] - b[i]; });
    case Opcode::multiply: return each_lane([&](int i) { return unsigned{a[i]} * b[i]; });
    case Opcode::bit_and: return each_lane([&](int i) { return a[i] & b[i]; });
    case Opcode::bit_or: return each_lane([&](int i) { return a[i] | b[i]; });
    case Opcode::bit_xor: return each_lane([&](int i) { return a[i] ^ b[i]; });
    case Opcode::shift_right: return each_lane([&](int i) { return a[i] >> (scalar & 15); });
    case Opcode::min: return each_lane([&](int i) { return std::min(a[i], b[i]); });
    case Opcode::less: return each_lane([&](int i) { return a[i] < b[i] ? UINT16_MAX : 0; });
    case Opcode::select: return each_lane([&](int i) { return (a[i] & spread[i]) | (~a[i] & b[i]); });
    case Opcode::mask_before: return each_lane([&](int i) { return (i & (columns - 1)) < scalar ? UINT16_MAX : 0; });
    case Opcode::align: return aligned(a, b, scalar);
    case Opcode::repeat_edge:
      return each_lane(
          [&](int i) { return a[i - i % columns + std::min<Index>(i % columns + scalar, operation.last_column)]; });
    case Opcode::hamming:
      return each_lane([&](int i) {
        // Compilers vectorise this, and call a function for std::popcount.
        std::uint16_t bits = a[i] ^ b[i];
        bits -= bits >> 1 & 0x5555;
        bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
        bits = (bits + (bits >> 4)) & 0x0F0F;
        return (bits + (bits >> 8)) & 0x1F;
      });
    case Opcode::box: return box_sums(operands);
    default: throw SystemError("internal error: a load or a store is not computed");
  }
}

}  // namespace tessera::ipu
