#pragma once

#include <hdf5.h>

#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/sample_type.hpp"

namespace tessera::io {

/// Held during any use of HDF5 or matio, neither of which is thread-safe. Meanwhile HDF5 prints no messages.
class FormatLock {
 public:
  FormatLock();
  FormatLock(const FormatLock&) = delete;
  FormatLock& operator=(const FormatLock&) = delete;
  ~FormatLock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

[[nodiscard]] inline FormatLock lock_format_libraries() { return {}; }

namespace hdf5 {

/// Throws the library's last error, which `on_file` completes.
[[noreturn]] void fail();

template <class Status>
Status check(Status status) {
  if (status < 0) fail();
  return status;
}

/// Runs `work` under the lock, and reports HDF5's failures as "`path`: `doing`: cause", with the given exit code.
void on_file(const Path& path, ExitCode code, const char* doing, const std::function<void()>& work);

/// Owns an identifier of any kind.
class Id {
 public:
  Id() = default;
  /// Takes the result of the call that made it, and throws if that failed.
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  operator hid_t() const { return id_; }
  [[nodiscard]] bool is_open() const { return id_ >= 0; }
  /// Unlike the destructor, reports a failure to flush.
  void close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

hid_t native_type(SampleType type);
Id utf8_string_type();

/// File access that takes no lock, since many cluster file systems have none and no finished file is ever rewritten.
Id unlocked_access();

}  // namespace hdf5
}  // namespace tessera::io
