#include "tests/release/attributes.hpp"

#include "io/hdf5/library.hpp"

namespace tessera::test {

using io::hdf5::check;
using io::hdf5::Id;

std::vector<std::string> attribute_names(const std::string& result) {
  const Id file(H5Fopen(result.c_str(), H5F_ACC_RDONLY, io::hdf5::unlocked_access()));
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* all) {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names));
  return names;
}

void set_format_version(const std::string& result, int version) {
  const Id file(H5Fopen(result.c_str(), H5F_ACC_RDWR, io::hdf5::unlocked_access()));
  check(H5Awrite(Id(H5Aopen(file, "format_version", H5P_DEFAULT)), H5T_NATIVE_INT, &version));
}

}  // namespace tessera::test
