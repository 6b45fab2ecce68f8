#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "base/portable.hpp"

namespace tessera::engine {

/// On a CPU both are the host's memory. Pinned memory counts as the host's.
enum class Pool { host, device };

/// Memory that is drawn from a budget, and goes back with this object.
class Lease {
 public:
  Lease() = default;
  Lease(std::shared_ptr<Index> left, Index bytes) : left_(std::move(left)), bytes_(bytes) { *left_ -= bytes_; }
  Lease(Lease&& other) noexcept { *this = std::move(other); }
  Lease& operator=(Lease&& other) noexcept {
    std::swap(left_, other.left_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Lease() {
    if (left_) *left_ += bytes_;
  }

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  std::shared_ptr<Index> left_;
  Index bytes_ = 0;
};

/// One task's ledger of a rank's memory, for the main thread. A job draws what it cannot do without, then its
/// workspace, and `stream` takes the rest.
class Budget {
 public:
  /// `gpu_bytes` is null on a CPU. It is asked on first need, since it starts the GPU.
  Budget(Index host_bytes, std::function<Index()> gpu_bytes)
      : host_bytes_(host_bytes), host_(std::make_shared<Index>(host_bytes)), gpu_bytes_(std::move(gpu_bytes)) {}

  [[nodiscard]] Index left(Pool pool) { return *ledger(pool); }

  /// The advice that ends a refusal, where the host's memory is short by that much.
  [[nodiscard]] std::string advice(Index missing_bytes) const;

  /// Refuses, with the memory that would do, if that much is not left. `what` is the sentence's subject: "the model".
  [[nodiscard]] Lease take(Pool pool, Index bytes, const std::string& what);
  /// For buffers that can be smaller: as much of `wanted` as leaves a quarter of what is left for the items in flight.
  [[nodiscard]] Lease take_up_to(Pool pool, Index wanted = std::numeric_limits<Index>::max());
  [[nodiscard]] Lease take_rest(Pool pool) { return {ledger(pool), left(pool)}; }

 private:
  const std::shared_ptr<Index>& ledger(Pool pool);

  Index host_bytes_;
  std::shared_ptr<Index> host_;
  std::function<Index()> gpu_bytes_;
  std::shared_ptr<Index> gpu_;
};

}  // namespace tessera::engine
