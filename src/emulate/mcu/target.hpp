#pragma once

#include "base/portable.hpp"

namespace tessera::mcu {

/// A board with a Cortex-M4F.
struct Target {
  double clock_hz = 80e6;
  Index ram_bytes = 128 * Index{1024};
  Index flash_bytes = 1024 * Index{1024};
  Index refill_cycles = 2;  ///< P of Arm's timings: what a taken branch adds
  Index flash_wait_states = 0;
  Index flash_word_bytes = 8;  ///< what one access to the flash brings
  Index instruction_cache_bytes = 0;
  Index data_cache_bytes = 0;
  double battery_mah = 0;
  double awake_ma = 0;
  double asleep_ma = 0;
};

}  // namespace tessera::mcu
