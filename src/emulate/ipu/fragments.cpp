#include "emulate/ipu/fragments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stereo/kernels/batch.hpp"

namespace tessera::ipu {
namespace {

using enum Opcode;

/// The 13 operations of a core that has no Hamming unit.
Value emit_bit_count(Loop& loop, Value left, Value right) {
  const auto bits = loop.apply(bit_xor, left, right);
  const auto twos = loop.apply(subtract, bits, loop.apply(bit_and, loop.apply(shift_right, bits, 1), 0x5555));
  const auto upper_twos = loop.apply(bit_and, loop.apply(shift_right, twos, 2), 0x3333);
  const auto fours = loop.apply(add, upper_twos, loop.apply(bit_and, twos, 0x3333));
  const auto eights = loop.apply(bit_and, loop.apply(add, fours, loop.apply(shift_right, fours, 4)), 0x0F0F);
  return loop.apply(shift_right, loop.apply(multiply, eights, 0x0101), 8);
}

}  // namespace

void Arena::check(const Core& core, const Workload& workload) const {
  const Index there = core.units.of(memory_).vectors;
  if (vectors_ <= there) return;
  throw InputError(fmt::format(
      "an image {} pixels wide with {} disparities needs {} vectors of {}, but the core has {}", workload.size.columns,
      workload.disparities, vectors_, memory_ == Unit::vmem ? "VMEM" : "BAMEM", there));
}

LineRing::LineRing(Arena& vmem, const Workload& workload, Index lines_per_transfer)
    : vectors_(workload.vectors_per_line() + 2),
      lines_per_transfer_(lines_per_transfer),
      lines_(round_up(window_side - 1 + lines_per_transfer, lines_per_transfer)),
      address_(vmem.take(lines_ * vectors_)) {}

std::array<Index, window_side> LineRing::around(Machine& machine, const Plane& plane, Index y) {
  const auto line_at = [&](Index dy) { return std::clamp<Index>(y + dy, 0, plane.size.rows - 1); };
  const auto address_of = [&](Index line) { return address_ + line % lines_ * vectors_ * lanes; };
  for (; fetched_ <= line_at(reach); fetched_ += lines_per_transfer_) {
    machine.read(plane, {Unit::vmem, address_of(fetched_), fetched_, -lanes, vectors_, lines_per_transfer_});
  }
  std::array<Index, window_side> addresses{};
  for (int dy = -reach; dy <= reach; ++dy) addresses[dy + reach] = address_of(line_at(dy));
  return addresses;
}

Value Window::aligned(int dy, int vector) {
  const auto [place, is_new] = loaded_.try_emplace({dy, vector});
  if (is_new) place->second = loop_.load(Unit::vmem, {Index{vector + 1} * lanes, lanes, dy + reach});
  return place->second;
}

Value Window::at(int dy, int dx) {
  if (dx == 0) return aligned(dy, 0);
  const int low = dx < 0 ? -1 : 0;
  return loop_.emit({align, Unit::shuffle, {aligned(dy, low), aligned(dy, low + 1)}, {dx - low * lanes}});
}

int signature_words(const Core& core) { return static_cast<int>(divide_up(stereo::bits_of(core.pattern), lane_bits)); }

Loop census_loop(const Core& core, Unit memory, Index word_pitch) {
  Loop loop{"census"};
  Window window(loop);
  const auto centre = window.at(0, 0);
  std::vector<Value> words;
  int bit = 0;
  for (int dy = -reach; dy <= reach; ++dy) {
    for (int dx = -reach; dx <= reach; ++dx) {
      if (!stereo::compares(core.pattern, dy, dx)) continue;
      const auto own = loop.apply(bit_and, loop.apply(less, window.at(dy, dx), centre), 1 << bit % lane_bits);
      if (bit++ % lane_bits == 0) {
        words.push_back(own);
      } else {
        words.back() = loop.apply(bit_or, words.back(), own);
      }
    }
  }
  for (int word = 0; word < std::ssize(words); ++word)
    loop.store(memory, {word * word_pitch, lanes, window_side}, words[word]);
  return loop;
}

std::array<Index, window_side + 1> census_arguments(const std::array<Index, window_side>& lines, Index first_word) {
  std::array<Index, window_side + 1> arguments{};
  *std::ranges::copy(lines, arguments.begin()).out = first_word;
  return arguments;
}

Value emit_distance(Loop& loop, const Core& core, const std::function<std::pair<Value, Value>(int)>& words) {
  Value sum;
  for (int word = 0; word < signature_words(core); ++word) {
    const auto [left, right] = words(word);
    const auto own = core.variant >= Variant::hamming_instruction ? loop.emit({hamming, Unit::hamming, {left, right}})
                                                                  : emit_bit_count(loop, left, right);
    sum = word == 0 ? own : loop.apply(add, sum, own);
  }
  return sum;
}

Value emit_barred(Loop& loop, Value cost, Scalar disparity_less_x, int columns) {
  return loop.apply(bit_or, cost, loop.emit({.code = mask_before, .scalar = disparity_less_x, .columns = columns}));
}

Value emit_box(Loop& loop, const BlockColumn& left, const BlockColumn& right) {
  return loop.emit({box, Unit::accelerator, {left[0], right[0], left[1], right[1], left[2], right[2]}});
}

}  // namespace tessera::ipu
