#pragma once

#include <span>
#include <utility>
#include <vector>

#include "engine/device.hpp"

namespace tessera::engine {

/// Both are plain host memory in a CPU build.
enum class Memory { device, pinned };

namespace detail {
void* allocate(Memory memory, const char* label, Index bytes);
void release(Memory memory, void* data);
}  // namespace detail

/// Uninitialised memory that a job keeps from task to task. A `Device` must exist before its first use.
template <class T>
class Buffer {
 public:
  explicit Buffer(const char* label, Memory memory = Memory::device) : label_(label), memory_(memory) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  /// Room for `count` values; the contents are then undefined. A much larger allocation is given back, so that what
  /// one task needed does not count against the next one's budget.
  T* reserve(Index count) {
    const Index bytes = bytes_of<T>(count);
    if (bytes > capacity_bytes_ || capacity_bytes_ > bytes + bytes / 8 + mebibyte) {
      release();
      if (bytes > 0) data_ = static_cast<T*>(detail::allocate(memory_, label_, bytes));
      capacity_bytes_ = bytes;
    }
    count_ = count;
    return data_;
  }

  T* reserve_zeroed(Device& device, Index count) {
    device.zero(reserve(count), bytes_of<T>(count));
    return data_;
  }

  T* upload(Device& device, std::span<const T> values) {
    device.upload(reserve(std::ssize(values)), values.data(), bytes_of<T>(std::ssize(values)));
    return data_;
  }

  [[nodiscard]] std::vector<T> download(Device& device) const {
    std::vector<T> values(count_);
    device.download(values.data(), data_, bytes_of<T>(count_));
    return values;
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::span<T> span() const { return {data_, static_cast<std::size_t>(count_)}; }
  [[nodiscard]] Index size() const { return count_; }

 private:
  void release() {
    if (data_ != nullptr) detail::release(memory_, std::exchange(data_, nullptr));
    capacity_bytes_ = 0;
  }

  const char* label_;
  Memory memory_;
  T* data_ = nullptr;
  Index count_ = 0;
  Index capacity_bytes_ = 0;
};

}  // namespace tessera::engine
