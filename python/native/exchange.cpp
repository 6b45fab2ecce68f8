#include "python/native/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "engine/device.hpp"
#include "engine/gpu_share.hpp"

namespace tessera::python {
namespace {

nb::dlpack::dtype dtype_of(SampleType type) {
  return with_sample_type(type, []<class Sample>(Sample) { return nb::dtype<Sample>(); });
}

SampleType sample_type_of(nb::dlpack::dtype dtype) {
  if (dtype == nb::dtype<bool>()) return SampleType::uint8;
  for (std::size_t type = 0; type < sample_type_names.size(); ++type) {
    if (dtype_of(static_cast<SampleType>(type)) == dtype) return static_cast<SampleType>(type);
  }
  throw InputError("its values are neither integers, float32 nor float64; convert them");
}

int own_gpu() { return engine::detail::settled_gpu_share().value_or(engine::GpuShare{}).number; }

std::string text_from(nb::handle text) { return nb::cast<Path>(text).native(); }

std::vector<std::string> texts_from(nb::handle list) {
  std::vector<std::string> texts;
  for (const auto text : list) texts.push_back(text_from(text));
  return texts;
}

RootAttribute root_attribute_from(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return text_from(value);
  if (nb::isinstance<nb::list>(value)) return texts_from(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<Index>(value);
  return nb::cast<double>(value);
}

void set_attributes(Array& array, const nb::dict& attributes) {
  for (const auto [key, value] : attributes) {
    const auto name = text_from(key);
    if (!nb::isinstance<nb::str>(value)) {
      array.numeric_attributes[name] = nb::cast<std::vector<double>>(value);
    } else if (name == "long_name" || name == "units") {
      (name == "units" ? array.spec.units : array.spec.long_name) = text_from(value);
    } else {
      array.spec.attributes.emplace_back(name, text_from(value));
    }
  }
}

}  // namespace

Parameters parse_options(const std::vector<Parameter>& table, const TypedOptions& options) {
  Parameters parameters(table);
  for (const auto& option : options) {
    const auto parameter = std::ranges::find(table, option.first, &Parameter::name);
    require(parameter != table.end(), "a keyword is no parameter");
    const std::vector<std::string> words(option.second.begin(), option.second.end());
    parameters.set(option.first, with_prefix(option.first, [&] { return parse_value(*parameter, words); }));
  }
  return parameters;
}

nb::object to_python(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::list to_python(const std::vector<std::string>& texts) {
  nb::list list;
  for (const auto& text : texts) list.append(to_python(text));
  return list;
}

nb::object values_to_python(const Array& array) {
  if (!array.values) return to_python(array.texts);
  using Values = decltype(array.values);
  const nb::capsule owner(new Values(array.values), [](void* held) noexcept { delete static_cast<Values*>(held); });
  const auto extents = array.spec.shape();
  const std::vector<std::size_t> shape(extents.begin(), extents.end());
  if (array.is_on_gpu) {
    const nb::ndarray<nb::array_api> values(array.values.get(), shape.size(), shape.data(), owner, nullptr,
                                            dtype_of(array.type), nb::device::cuda::value, own_gpu());
    return nb::make_tuple(values, std::string(name_of(array.type)));
  }
  return nb::cast(
      nb::ndarray<nb::numpy>(array.values.get(), shape.size(), shape.data(), owner, nullptr, dtype_of(array.type)));
}

nb::tuple to_python(const ArraySet& set) {
  nb::list arrays;
  for (const auto& array : set.arrays) {
    const auto& spec = array.spec;
    nb::list dimensions;
    for (const auto& dimension : spec.dimensions) dimensions.append(to_python(dimension.name));
    nb::dict attributes;
    attributes["long_name"] = to_python(spec.long_name);
    if (!spec.units.empty()) attributes["units"] = to_python(spec.units);
    for (const auto& [name, text] : spec.attributes) attributes[to_python(name)] = to_python(text);
    arrays.append(nb::make_tuple(to_python(spec.name), dimensions, spec.shape(), values_to_python(array), attributes));
  }
  nb::dict attributes;
  const auto converted = []<class Value>(const Value& value) -> nb::object {
    if constexpr (std::is_arithmetic_v<Value>) {
      return nb::cast(value);
    } else {
      return to_python(value);
    }
  };
  for (const auto& [name, value] : set.attributes) attributes[to_python(name)] = std::visit(converted, value);
  return nb::make_tuple(arrays, attributes);
}

Array allocate_array(const std::vector<Index>& shape, SampleType type) {
  Array array{{}, type};
  for (const Index size : shape) array.spec.dimensions.push_back({"", size});
  array.values.reset(new std::byte[array.spec.size() * sample_bytes(type)]);
  return array;
}

ArraySet BorrowedArrays::borrow(const nb::list& arrays, const nb::dict& attributes) {
  ArraySet set;
  for (const auto parts : arrays) {
    Array array{{text_from(parts[0]), {}, "", ""}};
    const auto shape = nb::cast<std::vector<Index>>(parts[2]);
    for (const auto& name : texts_from(parts[1]))
      array.spec.dimensions.push_back({name, shape.at(array.spec.dimensions.size())});
    if (const nb::object values = parts[3]; nb::isinstance<nb::list>(values)) {
      array.texts = texts_from(values);
    } else {
      borrow_values(values, array);
    }
    set_attributes(array, nb::cast<nb::dict>(parts[4]));
    set.arrays.push_back(std::move(array));
  }
  for (const auto [name, value] : attributes) set.attributes[text_from(name)] = root_attribute_from(value);
  return set;
}

void BorrowedArrays::borrow_values(nb::handle values, Array& array) {
  const auto& lent = lent_.emplace_back(nb::cast<nb::ndarray<nb::ro>>(values, false));
  array.type = sample_type_of(lent.dtype());
  array.is_on_gpu = lent.device_type() != nb::device::cpu::value;
  if (array.is_on_gpu && !engine::Device::is_gpu())
    throw InputError("is on a GPU, but this build is for the CPU; copy it to the host, or install the CUDA build");
  if (array.is_on_gpu && lent.device_id() != own_gpu()) {
    throw InputError(fmt::format("is on GPU {}, but this process computes on GPU {}; choose with CUDA_VISIBLE_DEVICES",
                                 lent.device_id(), own_gpu()));
  }
  // It owns nothing, so that a job which keeps it does not keep Python's array alive.
  array.values.reset(static_cast<std::byte*>(const_cast<void*>(lent.data())), [](std::byte*) {});
  bool is_dense = true;
  Index dense_stride = 1;
  for (std::size_t axis = lent.ndim(); axis-- > 0; dense_stride *= static_cast<Index>(lent.shape(axis)))
    is_dense = is_dense && (lent.shape(axis) <= 1 || lent.stride(axis) == dense_stride);
  for (std::size_t axis = 0; !is_dense && axis < lent.ndim(); ++axis)
    array.strides_bytes.push_back(lent.stride(axis) * sample_bytes(array.type));
}

}  // namespace tessera::python
