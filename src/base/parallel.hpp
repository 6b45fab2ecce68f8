#pragma once

#include <functional>
#include <vector>

#include "base/portable.hpp"
#include "base/workers.hpp"

namespace tessera {

/// Runs `work(0)` to `work(count - 1)` on `workers`. Once all have ended, throws the first failure.
inline void run_each(Workers& workers, Index count, const std::function<void(Index)>& work) {
  std::vector<std::shared_future<void>> done;
  done.reserve(count);
  for (Index i = 0; i < count; ++i) done.push_back(workers.post([&work, i] { work(i); }));
  for (const auto& one : done) one.wait();
  for (const auto& one : done) one.get();
}

}  // namespace tessera
