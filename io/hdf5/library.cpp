#include "io/hdf5/library.hpp"

#include <fmt/core.h>

#include "io/hdf5/start.hpp"

namespace tessera::io {

void start_hdf5_for_good() {
  // After a close that failed, as on a full disk, HDF5 crashes as it shuts down. It would do that at exit, and also
  // within MPI_Finalize unless it starts before MPI does.
  H5dont_atexit();
  H5open();
}

FormatLock::FormatLock() {
  static std::recursive_mutex mutex;
  lock_ = std::unique_lock(mutex);
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

FormatLock::~FormatLock() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

namespace hdf5 {
namespace {

struct LibraryError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A failed system call is described at length, with "error message = 'No space left on device'" in the middle.
std::string plain_cause(const std::string& description) {
  // MPI-IO does not say why.
  if (description == "file write failed") return "only a part was written; is the disk full?";
  if (description == "can't retrieve stat info for file") return "it was removed as it was opened";
  // MPICH's does, at the end of a stack of its calls.
  if (description.find("error stack:\n") != std::string::npos) {
    const auto first = description.rfind(": ") + 2;
    return description.substr(first, description.find('\'', first) - first);
  }
  constexpr std::string_view marker = "error message = '";
  const auto found = description.find(marker);
  if (found == std::string::npos) return description;
  const auto first = found + marker.size();
  return description.substr(first, description.find('\'', first) - first);
}

}  // namespace

void fail() {
  std::string innermost = "HDF5 gives no reason";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &innermost);
  throw LibraryError(plain_cause(innermost));
}

void on_file(const Path& path, ExitCode code, const char* doing, const std::function<void()>& work) {
  const auto lock = lock_format_libraries();
  try {
    work();
  } catch (const LibraryError& error) {
    const auto message = fmt::format("{}: {}: {}", path.string(), doing, error.what());
    if (code == ExitCode::bad_input) throw InputError(message);
    throw Error(code, message);
  }
}

Id::~Id() {
  if (!is_open()) return;
  const auto lock = lock_format_libraries();
  H5Idec_ref(id_);
}

void Id::close() {
  if (is_open()) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
}

hid_t native_type(SampleType type) {
  switch (type) {
    case SampleType::int8: return H5T_NATIVE_INT8;
    case SampleType::uint8: return H5T_NATIVE_UINT8;
    case SampleType::int16: return H5T_NATIVE_INT16;
    case SampleType::uint16: return H5T_NATIVE_UINT16;
    case SampleType::int32: return H5T_NATIVE_INT32;
    case SampleType::uint32: return H5T_NATIVE_UINT32;
    case SampleType::int64: return H5T_NATIVE_INT64;
    case SampleType::uint64: return H5T_NATIVE_UINT64;
    case SampleType::float32: return H5T_NATIVE_FLOAT;
    case SampleType::float64: break;
  }
  return H5T_NATIVE_DOUBLE;
}

Id utf8_string_type() {
  Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Id unlocked_access() {
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

}  // namespace hdf5
}  // namespace tessera::io
