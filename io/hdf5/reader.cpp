#include "io/hdf5/reader.hpp"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include <array>

#include "base/memory_files.hpp"
#include "io/hdf5/library.hpp"
#include "io/memory_arrays.hpp"

namespace tessera::io {
namespace {

using hdf5::check;
using hdf5::Id;

std::vector<Index> shape_of(hid_t space) {
  std::vector<hsize_t> extents(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return {extents.begin(), extents.end()};
}

/// How many values an array has that is to be read whole. A small file can claim any number.
Index checked_count(hid_t space, std::size_t value_bytes) {
  constexpr double max_bytes = 2048.0 * mebibyte;
  const Index count = check(H5Sget_simple_extent_npoints(space));
  if (static_cast<double>(count) * static_cast<double>(value_bytes) <= max_bytes) return count;
  throw InputError(
      fmt::format("an array of {} values is over the limit of 2 GiB for those that are read whole", count));
}

std::optional<SampleType> sample_type_of(hid_t type) {
  const auto bytes = static_cast<Index>(H5Tget_size(type));
  if (H5Tget_class(type) == H5T_FLOAT) return bytes <= 4 ? SampleType::float32 : SampleType::float64;
  // h5py stores booleans as an enumeration.
  if (H5Tget_class(type) == H5T_ENUM) return sample_type_of(Id(H5Tget_super(type)));
  if (H5Tget_class(type) != H5T_INTEGER) return std::nullopt;
  using enum SampleType;
  const bool is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
  for (const auto candidate :
       is_signed ? std::array{int8, int16, int32, int64} : std::array{uint8, uint16, uint32, uint64}) {
    if (bytes <= sample_bytes(candidate)) return candidate;
  }
  return std::nullopt;
}

ArrayInfo describe_dataset(hid_t file, const std::string& name) {
  const Id dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  const Id type(H5Dget_type(dataset));
  ArrayInfo info{name, shape_of(Id(H5Dget_space(dataset))), sample_type_of(type), "not numeric"};
  if (info.type) info.type_name = name_of(*info.type);
  if (H5Tget_class(type) == H5T_STRING) info.type_name = "text";
  if (H5Tget_class(type) == H5T_COMPOUND) info.type_name = "complex or compound";
  return info;
}

/// `read(memory_type, buffer)` reads a dataset or an attribute of the given type and space.
std::vector<std::string> read_strings(hid_t type, hid_t space, const std::function<herr_t(hid_t, void*)>& read) {
  std::vector<std::string> texts;
  if (H5Tget_class(type) != H5T_STRING) return texts;
  const auto count = checked_count(space, H5Tget_size(type) + sizeof(std::string));
  if (check(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    check(read(type, pointers.data()));
    for (char* text : pointers) {
      texts.emplace_back(text == nullptr ? "" : text);
      H5free_memory(text);
    }
    return texts;
  }
  const auto length = H5Tget_size(type);
  std::string all(count * length, '\0');
  check(read(type, all.data()));
  for (Index i = 0; i < count; ++i) texts.emplace_back(all.substr(i * length, length).c_str());
  return texts;
}

}  // namespace

struct Hdf5Reader::State {
  void guarded(const std::function<void()>& work) const {
    hdf5::on_file(path, ExitCode::bad_input, "cannot read as HDF5", [&] { with_prefix(path, work); });
  }
  [[nodiscard]] Id open(const std::string& dataset) const { return Id(H5Dopen2(file, dataset.c_str(), H5P_DEFAULT)); }

  void with_attribute(const std::string& object, const std::string& name,
                      const std::function<void(hid_t attribute, hid_t type, hid_t space)>& work) const {
    guarded([&] {
      if (check(H5Aexists_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT)) == 0) return;
      const Id attribute(H5Aopen_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
      work(attribute, Id(H5Aget_type(attribute)), Id(H5Aget_space(attribute)));
    });
  }

  Path path;
  Id file;
  std::vector<ArrayInfo> datasets;
  std::shared_ptr<const ArraySet> arrays = find_memory_file(path).arrays;  ///< if set, they stand for the file
  ArrayFile in_memory = arrays ? as_array_file(path, arrays) : ArrayFile();
};

Hdf5Reader::Hdf5Reader(const Path& path) : state_(new State{path, {}, {}}) {
  state_->datasets = state_->in_memory.arrays;
  if (state_->arrays) return;
  File::open_input(path);
  state_->guarded([&] {
    state_->file = Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::unlocked_access()));
    std::vector<std::string> names;
    const auto collect = [](hid_t /*group*/, const char* name, const auto* link, void* found) -> herr_t {
      if (link->type == H5L_TYPE_HARD)
        static_cast<std::vector<std::string>*>(found)->push_back(std::string("/") + name);
      return 0;
    };
    check(H5Lvisit(state_->file, H5_INDEX_NAME, H5_ITER_INC, collect, &names));
    for (const auto& name : names) {
      if (H5Iget_type(Id(H5Oopen(state_->file, name.c_str(), H5P_DEFAULT))) != H5I_DATASET) continue;
      state_->datasets.push_back(describe_dataset(state_->file, name));
    }
  });
}

Hdf5Reader::~Hdf5Reader() = default;

const std::vector<ArrayInfo>& Hdf5Reader::datasets() const { return state_->datasets; }

std::vector<double> Hdf5Reader::read_numbers(const std::string& dataset) const {
  std::vector<double> values;
  if (state_->arrays) {
    const auto& spec = array_named(*state_->arrays, dataset).spec;
    values.resize(spec.size());
    read_box(dataset, std::vector<Index>(spec.dimensions.size()), spec.shape(), SampleType::float64, values.data());
    return values;
  }
  state_->guarded([&] {
    const auto opened = state_->open(dataset);
    values.resize(checked_count(Id(H5Dget_space(opened)), sizeof(double)));
    if (!values.empty()) check(H5Dread(opened, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  });
  return values;
}

std::vector<std::string> Hdf5Reader::read_texts(const std::string& dataset) const {
  if (state_->arrays) return array_named(*state_->arrays, dataset).texts;
  std::vector<std::string> texts;
  state_->guarded([&] {
    const auto opened = state_->open(dataset);
    texts = read_strings(Id(H5Dget_type(opened)), Id(H5Dget_space(opened)), [&](hid_t type, void* buffer) {
      return H5Dread(opened, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
    });
  });
  return texts;
}

void Hdf5Reader::read_box(const std::string& dataset, const std::vector<Index>& first, const std::vector<Index>& extent,
                          SampleType type, void* values) const {
  if (state_->arrays) return state_->in_memory.read_box(dataset, first, extent, type, values);
  state_->guarded([&] {
    const auto opened = state_->open(dataset);
    const std::vector<hsize_t> start(first.begin(), first.end());
    const std::vector<hsize_t> count(extent.begin(), extent.end());
    const Id in_file(H5Dget_space(opened));
    check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    const Id in_memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
    check(H5Dread(opened, hdf5::native_type(type), in_memory, in_file, H5P_DEFAULT, values));
  });
}

std::vector<Index> Hdf5Reader::chunk_shape(const std::string& dataset) const {
  if (state_->arrays) return {};
  std::vector<hsize_t> extents;
  state_->guarded([&] {
    const Id creation(H5Dget_create_plist(state_->open(dataset)));
    if (H5Pget_layout(creation) != H5D_CHUNKED) return;
    extents.resize(H5S_MAX_RANK);
    extents.resize(check(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data())));
  });
  return {extents.begin(), extents.end()};
}

std::vector<std::string> Hdf5Reader::axis_names(const std::string& dataset) const {
  if (state_->arrays) return state_->in_memory.storage(dataset).axis_names;
  std::vector<std::string> names;
  state_->guarded([&] {
    const auto opened = state_->open(dataset);
    const auto axes = shape_of(Id(H5Dget_space(opened))).size();
    for (unsigned axis = 0; axis < axes; ++axis) {
      using Name = std::array<char, 1024>;
      Name name{};
      const auto take_name = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t scale, void* text) -> herr_t {
        return H5Iget_name(scale, static_cast<char*>(text), sizeof(Name)) > 0 ? 1 : 0;
      };
      if (H5DSiterate_scales(opened, axis, nullptr, take_name, name.data()) <= 0) {
        H5DSget_label(opened, axis, name.data(), name.size());
      }
      names.push_back(Path(name.data()).filename());
    }
  });
  return names;
}

std::vector<double> Hdf5Reader::number_attribute(const std::string& object, const std::string& name) const {
  if (state_->arrays) return state_->in_memory.attributes(object)[name].numbers;
  std::vector<double> values;
  state_->with_attribute(object, name, [&](hid_t attribute, hid_t type, hid_t space) {
    if (!sample_type_of(type)) return;
    values.resize(check(H5Sget_simple_extent_npoints(space)));
    if (!values.empty()) check(H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()));
  });
  return values;
}

std::vector<std::string> Hdf5Reader::text_attribute(const std::string& object, const std::string& name) const {
  if (state_->arrays) return state_->in_memory.attributes(object)[name].texts;
  std::vector<std::string> texts;
  state_->with_attribute(object, name, [&](hid_t attribute, hid_t type, hid_t space) {
    if (H5Sget_simple_extent_npoints(space) == 0) return;
    texts = read_strings(type, space, [&](hid_t as, void* buffer) { return H5Aread(attribute, as, buffer); });
  });
  return texts;
}

}  // namespace tessera::io
