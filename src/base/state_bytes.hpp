#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/portable.hpp"

// A training's state as the bytes of its checkpoint, in this machine's byte order.
namespace tessera {

struct StateWriter {
  template <class T>
  void add(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  /// Without their count, which goes before them.
  template <class T>
  void add_values(const std::vector<T>& values) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }

  std::string bytes;
};

/// Past the end it gives zeros and empty vectors.
class StateReader {
 public:
  explicit StateReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T take() {
    const auto one = take_values<T>(1);
    return one.empty() ? T{} : one.front();
  }
  template <class T>
  std::vector<T> take_values(Index count) {
    is_short_ |= count < 0 || count > std::ssize(rest_) / bytes_of<T>(1);
    std::vector<T> values(is_short_ ? 0 : count);
    std::copy_n(rest_.begin(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
    rest_.remove_prefix(values.size() * sizeof(T));
    return values;
  }

  /// Whether exactly all the bytes were taken.
  [[nodiscard]] bool is_at_end() const { return !is_short_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool is_short_ = false;
};

}  // namespace tessera
