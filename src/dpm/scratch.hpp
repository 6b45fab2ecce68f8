#pragma once

#include <span>

#include "engine/buffer.hpp"

namespace tessera::dpm {

/// Device memory that only grows, so that images of mixed sizes allocate nothing in the steady state.
template <class T>
class Scratch {
 public:
  explicit Scratch(const char* label) : buffer_(label) {}

  /// Room for `count` values; the contents are then undefined.
  T* reserve(Index count) {
    count_ = count;
    return count > buffer_.size() ? buffer_.reserve(count) : buffer_.data();
  }

  const T* upload(engine::Device& device, std::span<const T> values) {
    device.upload(reserve(std::ssize(values)), values.data(), bytes_of<T>(std::ssize(values)));
    return data();
  }

  /// Appends the first `count` values to `values`. Waits.
  void download(engine::Device& device, Index count, std::vector<T>& values) const {
    if (count == 0) return;
    values.resize(values.size() + count);
    device.download(values.data() + values.size() - count, data(), bytes_of<T>(count));
  }

  void release() { buffer_.reserve(count_ = 0); }

  [[nodiscard]] T* data() const { return buffer_.data(); }
  /// The room that was last reserved.
  [[nodiscard]] std::span<T> span() const { return {data(), static_cast<std::size_t>(count_)}; }
  [[nodiscard]] Index capacity() const { return buffer_.size(); }

 private:
  engine::Buffer<T> buffer_;
  Index count_ = 0;
};

}  // namespace tessera::dpm
