#include "engine/budget.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera::engine {

const std::shared_ptr<Index>& Budget::ledger(Pool pool) {
  if (pool == Pool::host || !gpu_bytes_) return host_;
  if (!gpu_) gpu_ = std::make_shared<Index>(gpu_bytes_());
  return gpu_;
}

Lease Budget::take(Pool pool, Index bytes, const std::string& what) {
  if (bytes <= left(pool)) return {ledger(pool), bytes};
  const auto needed = format_bytes(static_cast<double>(bytes));
  const auto found = format_bytes(static_cast<double>(left(pool)));
  if (ledger(pool) == gpu_) {
    throw InputError(
        fmt::format("{} would take {} of GPU memory, but {} are left; is another program using it, or is "
                    "--gpu-memory too small?",
                    what, needed, found));
  }
  throw InputError(
      fmt::format("{} would take {}, but --memory leaves {}; {}", what, needed, found, advice(bytes - left(pool))));
}

std::string Budget::advice(Index missing_bytes) const {
  return fmt::format("give at least {}M", divide_up(host_bytes_ + missing_bytes, mebibyte));
}

Lease Budget::take_up_to(Pool pool, Index wanted) { return {ledger(pool), std::min(wanted, left(pool) / 4 * 3)}; }

}  // namespace tessera::engine
