#pragma once

#include <algorithm>

#include "base/portable.hpp"

namespace tessera {

/// Calls `work(thread, begin, end)` on each of `threads` OpenMP threads with its share of `count` items. Consecutive
/// stages give a thread the same share, so it finds their data in its own cache.
template <class Work>
void share_among_threads(Index count, int threads, const Work& work) {
  constexpr Index doubles_per_cache_line = 8;
  const Index share = round_up(divide_up(count, threads), doubles_per_cache_line);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < threads; ++thread) {
    if (thread * share < count) work(thread, thread * share, std::min(count, (thread + 1) * share));
  }
}

}  // namespace tessera
