#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "emulate/mcu/instruction.hpp"
#include "emulate/mcu/program.hpp"
#include "emulate/mcu/target.hpp"

namespace tessera::mcu {

/// Holds the words of the flash that were used last.
class FlashCache {
 public:
  /// Even with no cache, the word that was read last stays in a buffer.
  FlashCache(const Target& target, Index bytes)
      : word_shift_(std::countr_zero(static_cast<Address>(target.flash_word_bytes))),
        wait_states_(target.flash_wait_states),
        capacity_(std::max<Index>(1, bytes / target.flash_word_bytes)),
        last_use_(target.flash_bytes / target.flash_word_bytes + 1) {}

  void clear() {
    for (const auto word : held_) last_use_[word] = 0;
    held_.clear();
  }

  /// The cycles that a read waits.
  Index read(Address address) {
    const Address word = (address - flash_start) >> word_shift_;
    const bool is_held = last_use_[word] != 0;
    last_use_[word] = ++uses_;
    if (is_held) return 0;
    if (std::ssize(held_) < capacity_) {
      held_.push_back(word);
    } else {
      auto& oldest = *std::ranges::min_element(held_, {}, [&](Address one) { return last_use_[one]; });
      last_use_[std::exchange(oldest, word)] = 0;
    }
    return wait_states_;
  }

 private:
  int word_shift_;
  Index wait_states_;
  Index capacity_;
  std::vector<Index> last_use_;  ///< of each word; 0 if it is not held
  std::vector<Address> held_;
  Index uses_ = 0;
};

/// Counts cycles as instructions follow one another: the stalls and overlaps between neighbours.
class Pipeline {
 public:
  /// The cycle at which the next instruction can start.
  [[nodiscard]] Index now() const { return now_; }
  void wait(Index cycles) { now_ += cycles; }

  /// `next` must outlive the call after this one.
  void issue(const Instruction& next) {
    using enum Instruction::Kind;
    const auto& last = *std::exchange(last_, &next);
    if (next.uses_fpu) {
      now_ = std::max(now_, divider_free_);
      if ((last.writes_floats & next.reads_floats) != 0 && (last.kind == float_arithmetic || last.kind == float_divide))
        ++now_;
    }
    const bool needs_last = (last.writes & next.addresses_with) != 0;
    if (needs_last && last.kind == data) ++now_;
    if (next.kind == float_divide) {
      divider_free_ = now_++ + next.cycles;
      return;
    }
    const bool overlaps = last.kind == load && !needs_last && !last.may_branch &&
                          (next.kind == load || next.kind == store) && next.cycles > 1;
    const bool folds = next.kind == if_then && last.bytes == 2 && !last.may_branch;
    now_ += next.cycles - (overlaps || folds ? 1 : 0);
  }

  /// An instruction whose condition failed.
  void skip() {
    last_ = &nothing;
    ++now_;
  }

 private:
  static constexpr Instruction nothing{};
  const Instruction* last_ = &nothing;
  Index now_ = 0;
  Index divider_free_ = 0;
};

/// What a division takes beyond its least 2 cycles. Arm gives only the range, up to 12; this spreads the quotient's
/// bits over it.
inline Index division_delay(std::uint32_t dividend, std::uint32_t divisor) {
  if (divisor == 0 || dividend < divisor) return 0;
  return divide_up(Index{10} * (1 + std::countl_zero(divisor) - std::countl_zero(dividend)), 32);
}

inline Index misalignment_delay(Address address, int bytes) {
  if (address % std::min(bytes, 4) == 0) return 0;
  return bytes >= 4 && address % 2 == 1 ? 2 : 1;
}

}  // namespace tessera::mcu
