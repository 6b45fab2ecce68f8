#pragma once

#include "base/portable.hpp"

namespace tessera::dpm {

/// One launch covers all levels, so a thread finds its own by search: the last of `count` entries whose `first`, which
/// ascends, is at most `item`.
template <class Entry>
TESSERA_PORTABLE int entry_of(Index item, const Entry* entries, int count, Index Entry::*first) {
  int low = 0;
  while (count > 1) {
    const int half = count / 2;
    if (entries[low + half].*first <= item) low += half;
    count -= half;
  }
  return low;
}

TESSERA_PORTABLE int clamped(int value, int least, int most) {
  return value < least ? least : (value > most ? most : value);
}

}  // namespace tessera::dpm
