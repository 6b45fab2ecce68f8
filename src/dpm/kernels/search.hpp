#pragma once

#include <span>

#include "base/portable.hpp"

namespace tessera::dpm {

/// The kernels' arguments are templates on their kind of array. They are passed as these, and the Kokkos kernels index
/// them as views, so that a build with bounds checks sees each access.
template <class T>
using Span = std::span<T>;

/// One launch covers all levels, so a thread finds its own by search: the last of the `entries` whose `first`, which
/// ascends, is at most `item`.
template <class Entries, class Entry>
TESSERA_PORTABLE int entry_of(Index item, const Entries& entries, Index Entry::*first) {
  auto count = static_cast<int>(entries.size());
  int low = 0;
  while (count > 1) {
    const int half = count / 2;
    if (entries[low + half].*first <= item) low += half;
    count -= half;
  }
  return low;
}

TESSERA_PORTABLE int clamped(int value, int low, int high) { return value < low ? low : (value > high ? high : value); }

}  // namespace tessera::dpm
