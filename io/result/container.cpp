#include "io/result/container.hpp"

#include <hdf5_hl.h>

#include <cmath>

namespace tessera::io {
namespace {

using hdf5::check;
using hdf5::Id;

/// netCDF lists variables and attributes in their order of creation.
constexpr unsigned in_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
/// Maps are mostly zeros and noise, on which harder work gains little.
constexpr unsigned gzip_level = 1;

Id space_of(const std::vector<Index>& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Id(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Id dataset_creation() {
  Id creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_attr_creation_order(creation, in_order));
  check(H5Pset_obj_track_times(creation, false));
  return creation;
}

Id group_creation(hid_t kind) {
  Id creation(H5Pcreate(kind));
  check(H5Pset_link_creation_order(creation, in_order));
  check(H5Pset_attr_creation_order(creation, in_order));
  check(H5Pset_obj_track_times(creation, false));
  return creation;
}

Id write_access() {
  auto access = hdf5::unlocked_access();
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  // The sieve buffer would read each short run of a tile back before writing it.
  check(H5Pset_sieve_buf_size(access, 0));
  return access;
}

void write_attribute(hid_t object, const std::string& name, hid_t type, const std::vector<Index>& shape,
                     const void* values) {
  const Id attribute(H5Acreate2(object, name.c_str(), type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT));
  if (values != nullptr) check(H5Awrite(attribute, type, values));
}

void write_text_attribute(hid_t object, const std::string& name, const std::string& text) {
  const char* characters = text.c_str();
  write_attribute(object, name, hdf5::utf8_string_type(), {}, &characters);
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const auto& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace

void Container::create(const Path& path, std::optional<int> communicator) {
  const auto creation = group_creation(H5P_FILE_CREATE);
  const auto access = write_access();
  parallel_ = communicator.has_value();
  if (communicator) check(H5Pset_fapl_mpio(access, MPI_Comm_f2c(*communicator), MPI_INFO_NULL));
  file_ = Id(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access));
}

void Container::reopen(const Path& path) {
  parallel_ = false;
  file_ = Id(H5Fopen(path.c_str(), H5F_ACC_RDWR, write_access()));
}

void Container::close() {
  // Moved out, so that the rest are closed too if one fails.
  auto file = std::move(file_);
  for (auto& [name, map] : std::exchange(maps_, {})) map.dataset.close();
  file.close();
}

void Container::make_group_of(const std::string& dataset) {
  const auto slash = dataset.rfind('/');
  if (slash == std::string::npos) return;
  const auto group = dataset.substr(0, slash);
  make_group_of(group);
  if (check(H5Lexists(file_, group.c_str(), H5P_DEFAULT)) > 0) return;
  Id(H5Gcreate2(file_, group.c_str(), H5P_DEFAULT, group_creation(H5P_GROUP_CREATE), H5P_DEFAULT)).close();
}

std::optional<Index> Container::create_map(const std::string& name, const std::vector<Index>& shape, SampleType type,
                                           const std::vector<Index>& chunk) {
  make_group_of(name);
  const auto creation = dataset_creation();
  const float missing = NAN;
  const hid_t stored = hdf5::native_type(type);
  const bool may_lack_values = type == SampleType::float32;
  if (may_lack_values) check(H5Pset_fill_value(creation, stored, &missing));
  if (!chunk.empty()) {
    const std::vector<hsize_t> extents(chunk.begin(), chunk.end());
    check(H5Pset_chunk(creation, static_cast<int>(extents.size()), extents.data()));
    check(H5Pset_shuffle(creation));
    check(H5Pset_deflate(creation, gzip_level));
  } else {
    check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  }
  Id dataset(H5Dcreate2(file_, name.c_str(), stored, space_of(shape), H5P_DEFAULT, creation, H5P_DEFAULT));
  if (may_lack_values) write_attribute(dataset, "_FillValue", stored, {1}, &missing);
  // Ranks on several nodes need MPI-IO's care for the pages that they share.
  const haddr_t offset = parallel_ ? HADDR_UNDEF : H5Dget_offset(dataset);
  maps_.emplace(name, OpenMap{std::move(dataset), stored, parallel_ && !chunk.empty()});
  return offset == HADDR_UNDEF ? std::nullopt : std::optional(static_cast<Index>(offset));
}

void Container::write_map(const std::string& name, int axis_from_last, LineRange range, const void* values) {
  const auto& map = maps_.at(name);
  if (range.count == 0 && !map.collective) return;
  const Id in_file(H5Dget_space(map.dataset));
  const int axes = check(H5Sget_simple_extent_ndims(in_file));
  std::vector<hsize_t> start(axes);
  std::vector<hsize_t> count(axes);
  check(H5Sget_simple_extent_dims(in_file, count.data(), nullptr));
  start[axes - 1 - axis_from_last] = range.first;
  count[axes - 1 - axis_from_last] = range.count;
  const Id in_memory(H5Screate_simple(axes, count.data(), nullptr));
  if (range.count == 0) {
    check(H5Sselect_none(in_file));
    check(H5Sselect_none(in_memory));
  } else {
    check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  }
  const Id transfer(H5Pcreate(H5P_DATASET_XFER));
  if (map.collective) check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
  check(H5Dwrite(map.dataset, map.type, in_memory, in_file, transfer, values));
}

void Container::add_dataset(const ArraySpec& spec, hid_t type, const void* values) {
  make_group_of(spec.name);
  Id dataset(
      H5Dcreate2(file_, spec.name.c_str(), type, space_of(spec.shape()), H5P_DEFAULT, dataset_creation(), H5P_DEFAULT));
  if (values != nullptr) check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  dataset.close();
  label(spec);
}

void Container::add_array(const ArraySpec& spec, SampleType type, const void* values) {
  add_dataset(spec, hdf5::native_type(type), values);
}

void Container::add_texts(const ArraySpec& spec, const std::vector<std::string>& texts) {
  add_dataset(spec, hdf5::utf8_string_type(), pointers_to(texts).data());
}

void Container::label(const ArraySpec& spec) {
  const Id dataset(H5Dopen2(file_, spec.name.c_str(), H5P_DEFAULT));
  if (spec.dimensions.size() == 1 && spec.dimensions.front().name == spec.name) {
    check(H5DSset_scale(dataset, spec.name.c_str()));
  } else {
    for (unsigned axis = 0; axis < spec.dimensions.size(); ++axis) {
      check(H5DSattach_scale(dataset, Id(H5Dopen2(file_, spec.dimensions[axis].name.c_str(), H5P_DEFAULT)), axis));
    }
  }
  write_text_attribute(dataset, "long_name", spec.long_name);
  if (!spec.units.empty()) write_text_attribute(dataset, "units", spec.units);
  for (const auto& [name, text] : spec.attributes) write_text_attribute(dataset, name, text);
}

void Container::set_attribute(const std::string& name, const std::string& text) {
  write_text_attribute(file_, name, text);
}

void Container::set_attribute(const std::string& name, const std::vector<std::string>& texts) {
  write_attribute(file_, name, hdf5::utf8_string_type(), {std::ssize(texts)}, pointers_to(texts).data());
}

void Container::set_attribute(const std::string& name, Index number) {
  write_attribute(file_, name, H5T_NATIVE_INT64, {}, &number);
}

void Container::set_attribute(const std::string& name, double number) {
  write_attribute(file_, name, H5T_NATIVE_DOUBLE, {}, &number);
}

}  // namespace tessera::io
