#pragma once

#include <cstddef>
#include <span>

#include "base/portable.hpp"

namespace tessera::stereo {

/// Cuts arrays from one block, each at the start of a cache line. Without a block it only adds up their sizes.
class Arena {
 public:
  explicit Arena(std::byte* block) : block_(block) {}

  /// Null for an empty array.
  template <class T>
  T* take(Index count) {
    T* const array = block_ == nullptr || count == 0 ? nullptr : reinterpret_cast<T*>(block_ + bytes_);
    bytes_ += round_up(bytes_of<T>(count), 64);
    return array;
  }
  template <class T>
  std::span<T> take_span(Index count) {
    return {take<T>(count), static_cast<std::size_t>(block_ == nullptr ? 0 : count)};
  }
  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  std::byte* block_;
  Index bytes_ = 0;
};

}  // namespace tessera::stereo
