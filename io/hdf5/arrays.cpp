#include "io/hdf5/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/memory_files.hpp"
#include "io/hdf5/chunks.hpp"
#include "io/hdf5/library.hpp"
#include "io/hdf5/reader.hpp"
#include "io/memory_arrays.hpp"
#include "io/result/format_version.hpp"

namespace tessera::io {
namespace {

/// Adds to a reader what it takes to describe a file that Tessera did not write.
class ForeignHdf5 {
 public:
  explicit ForeignHdf5(const Path& path) : reader(path), path_(path) {
    guarded([&] { file_ = hdf5::Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access())); });
  }

  [[nodiscard]] Attributes attributes(const std::string& object) const {
    Attributes all;
    guarded([&] {
      const auto collect = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* found) -> herr_t {
        (*static_cast<Attributes*>(found))[name] = {};
        return 0;
      };
      hdf5::check(H5Aiterate_by_name(file_, object.c_str(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &all,
                                     H5P_DEFAULT));
      for (auto& [name, attribute] : all) {
        const hdf5::Id opened(H5Aopen_by_name(file_, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
        attribute = {reader.number_attribute(object, name), reader.text_attribute(object, name),
                     H5Tget_class(hdf5::Id(H5Aget_type(opened))) == H5T_FLOAT};
      }
    });
    return all;
  }

  [[nodiscard]] ArrayStorage storage(const std::string& dataset) const {
    ArrayStorage storage{reader.axis_names(dataset), reader.chunk_shape(dataset)};
    guarded([&] {
      const auto creation = creation_of(dataset);
      H5D_fill_value_t kind{};
      double value = 0;
      if (H5Pfill_value_defined(creation, &kind) >= 0 && kind == H5D_FILL_VALUE_USER_DEFINED &&
          H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &value) >= 0)
        storage.unwritten = value;
    });
    return storage;
  }

  [[nodiscard]] std::vector<Path> sources(const std::string& dataset) const {
    std::vector<Path> found;
    guarded([&] {
      const auto creation = creation_of(dataset);
      std::array<char, PATH_MAX + 1> name{};
      std::size_t mappings = 0;
      if (H5Pget_layout(creation) == H5D_VIRTUAL) hdf5::check(H5Pget_virtual_count(creation, &mappings));
      for (std::size_t mapping = 0; mapping < mappings; ++mapping) {
        hdf5::check(H5Pget_virtual_filename(creation, mapping, name.data(), PATH_MAX));
        // "." is the file itself, and "%b" a pattern.
        if (const std::string source = name.data(); source != "." && source.find("%b") == std::string::npos)
          found.push_back(located(source));
      }
      for (int part = 0; part < H5Pget_external_count(creation); ++part) {
        hdf5::check(H5Pget_external(creation, part, PATH_MAX, name.data(), nullptr, nullptr));
        found.emplace_back(name.data());
      }
    });
    return found;
  }

  [[nodiscard]] DirectAccess direct_access(const ArrayInfo& array) const {
    return hdf5_direct_access(file_, path_, bytes_, array);
  }

  const Hdf5Reader reader;

 private:
  void guarded(const std::function<void()>& work) const {
    hdf5::on_file(path_, ExitCode::bad_input, "cannot read as HDF5", work);
  }

  [[nodiscard]] hdf5::Id creation_of(const std::string& dataset) const {
    return hdf5::Id(H5Dget_create_plist(hdf5::Id(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT))));
  }

  /// Where HDF5 looks: at an absolute name, then beside the file, then in the working folder.
  [[nodiscard]] Path located(const Path& source) const {
    if (source.is_absolute() && is_file(source)) return source;
    const auto relative = source.is_absolute() ? source.filename() : source;
    const auto beside = path_.parent_path() / relative;
    return !is_file(beside) && is_file(relative) ? relative : beside;
  }

  Path path_;
  hdf5::Id file_;
  std::shared_ptr<const File> bytes_ = std::make_shared<File>(File::open_input(path_));
};

bool is_bare_dimension(const Hdf5Reader& reader, const ArrayInfo& array) {
  const auto names = array.shape.size() == 1 ? reader.text_attribute(array.name, "NAME") : std::vector<std::string>{};
  return !names.empty() && names.front().starts_with("This is a netCDF dimension but not");
}

}  // namespace

ArrayFile open_hdf5_arrays(const Path& path) {
  if (const auto arrays = find_memory_file(path).arrays) return as_array_file(path, arrays);
  const auto source = std::make_shared<const ForeignHdf5>(path);
  const auto& reader = source->reader;
  refuse_newer_format(reader, path);
  ArrayFile file;
  file.path = path;
  file.format = "HDF5";
  file.arrays = reader.datasets();
  file.is_netcdf =
      std::erase_if(file.arrays, [&](const auto& array) { return is_bare_dimension(reader, array); }) > 0 ||
      !reader.text_attribute("/", "_NCProperties").empty();
  for (const auto& array : file.arrays) {
    for (const auto& other : array.shape.size() < 2 ? std::vector<Path>{} : source->sources(array.name)) {
      if (!is_file(other))
        throw InputError(
            fmt::format("{}: {} draws on {}, which is missing", path.string(), array.name, other.string()));
    }
  }
  file.attributes = [source](const std::string& object) { return source->attributes(object); };
  file.storage = [source](const std::string& array) { return source->storage(array); };
  file.read_text = [source](const std::string& name) {
    const auto& all = source->reader.datasets();
    const auto array = std::ranges::find(all, name, &ArrayInfo::name);
    const auto texts =
        array == all.end() || array->size() != 1 ? std::vector<std::string>{} : source->reader.read_texts(name);
    return texts.empty() ? "" : texts.front();
  };
  file.read_box = [source](const std::string& array, const std::vector<Index>& first, const std::vector<Index>& extent,
                           SampleType type,
                           void* values) { source->reader.read_box(array, first, extent, type, values); };
  file.direct_access = [source](const ArrayInfo& array) { return source->direct_access(array); };
  return file;
}

std::vector<Path> hdf5_sources(const Path& path) {
  if (is_in_memory(path)) return {};
  const ForeignHdf5 file(path);
  std::vector<Path> sources;
  for (const auto& array : file.reader.datasets()) {
    if (array.shape.size() >= 2) std::ranges::copy(file.sources(array.name), std::back_inserter(sources));
  }
  return sources;
}

}  // namespace tessera::io
