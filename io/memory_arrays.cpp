#include "io/memory_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "engine/gpu_arrays.hpp"
#include "io/images/image_file.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera::io {
namespace {

struct Axis {
  Index extent;
  Index from_step;  ///< in bytes, as is the next
  Index to_step;
};

using CopyRun = void (*)(const std::byte* from, std::byte* to, const Axis& axis);

template <class From, class To>
void convert_run(const std::byte* from, std::byte* to, const Axis& axis) {
  for (Index i = 0; i < axis.extent; ++i) {
    From value;
    std::memcpy(&value, from + i * axis.from_step, sizeof value);
    *reinterpret_cast<To*>(to + i * axis.to_step) = static_cast<To>(value);
  }
}

/// Types of one kind and size are copied bit for bit, which is what netCDF's _Unsigned asks for.
CopyRun converter(SampleType from, SampleType to) {
  const bool keeps_bits = is_floating(from) == is_floating(to) && sample_bytes(from) == sample_bytes(to);
  return with_sample_type(from, [&]<class From>(From) -> CopyRun {
    if (keeps_bits) return convert_run<From, From>;
    if (to == SampleType::float32) return convert_run<From, float>;
    if (to == SampleType::int64) return convert_run<From, Index>;
    require(to == SampleType::float64, "an array in memory is asked for in a narrower type");
    return convert_run<From, double>;
  });
}

struct BoxCopy {
  CopyRun convert;
  Index plain_bytes;  ///< of a sample that needs no conversion, else 0

  void on_host(const std::byte* from, std::byte* to, std::span<const Axis> axes) const {
    const auto& axis = axes.front();
    if (axes.size() > 1) {
      for (Index i = 0; i < axis.extent; ++i)
        on_host(from + i * axis.from_step, to + i * axis.to_step, axes.subspan(1));
    } else if (axis.from_step == plain_bytes && axis.to_step == plain_bytes) {
      std::memcpy(to, from, axis.extent * plain_bytes);
    } else {
      convert(from, to, axis);
    }
  }

  /// Downloads all that lies between the box's corners, in pieces where that is much more than the box.
  void from_gpu(const std::byte* from, Index from_bytes, std::byte* to, std::vector<Axis> axes) const {
    Index low = 0;
    Index span = from_bytes;
    Index wanted = from_bytes;
    for (const auto& axis : axes) {
      low += std::min<Index>(0, (axis.extent - 1) * axis.from_step);
      span += (axis.extent - 1) * std::abs(axis.from_step);
      wanted *= axis.extent;
    }
    if (span > 4 * wanted + mebibyte) {
      auto& widest = *std::ranges::max_element(
          axes, {}, [](const Axis& axis) { return axis.extent > 1 ? std::abs(axis.from_step) : 0; });
      for (Index i = 0, count = std::exchange(widest.extent, 1); i < count; ++i)
        from_gpu(from + i * widest.from_step, from_bytes, to + i * widest.to_step, axes);
    } else if (axes.size() == 1 && axes.front().from_step == plain_bytes && axes.front().to_step == plain_bytes) {
      engine::copy_rows(to, span, from, span, span, 1);
    } else {
      std::vector<std::byte> copy(span);
      engine::copy_rows(copy.data(), span, from + low, span, span, 1);
      on_host(copy.data() - low, to, axes);
    }
  }
};

std::vector<Index> dense_steps(const std::vector<Index>& shape, Index bytes) {
  std::vector<Index> steps(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), steps.rbegin(), bytes, std::multiplies{});
  return steps;
}

bool is_dense(const Array& array) {
  const auto shape = array.spec.shape();
  const auto dense = dense_steps(shape, sample_bytes(array.type));
  for (std::size_t axis = 0; axis < array.strides_bytes.size(); ++axis) {
    if (shape[axis] > 1 && array.strides_bytes[axis] != dense[axis]) return false;
  }
  return reinterpret_cast<std::uintptr_t>(array.values.get()) % sample_bytes(array.type) == 0;
}

void copy_box(const Array& array, const std::vector<Index>& first, const std::vector<Index>& extent, SampleType type,
              void* values) {
  if (std::ranges::count(extent, 0) > 0) return;
  if (!array.values) throw InputError(array.spec.name + " holds no numbers");
  const Index bytes = sample_bytes(array.type);
  const auto from_steps = array.strides_bytes.empty() ? dense_steps(array.spec.shape(), bytes) : array.strides_bytes;
  const auto to_steps = dense_steps(extent, sample_bytes(type));
  const auto* const from =
      array.values.get() + std::inner_product(first.begin(), first.end(), from_steps.begin(), Index{0});
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < extent.size(); ++i) {
    if (extent[i] == 1) continue;
    Axis axis{extent[i], from_steps[i], to_steps[i]};
    if (!axes.empty() && axes.back().from_step == axis.extent * axis.from_step) {
      axis.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (axes.empty()) axes.push_back({1, bytes, sample_bytes(type)});
  const BoxCopy copy{converter(array.type, type), array.type == type ? bytes : 0};
  auto* const to = static_cast<std::byte*>(values);
  return array.is_on_gpu ? copy.from_gpu(from, bytes, to, axes) : copy.on_host(from, to, axes);
}

Attributes attributes_of(const Array& array) {
  Attributes all;
  if (!array.spec.long_name.empty()) all["long_name"].texts = {array.spec.long_name};
  if (!array.spec.units.empty()) all["units"].texts = {array.spec.units};
  for (const auto& [name, text] : array.spec.attributes) all[name].texts = {text};
  for (const auto& [name, numbers] : array.numeric_attributes) {
    const bool has_fraction = std::ranges::any_of(numbers, [](double number) { return number != std::trunc(number); });
    all[name] = {numbers, {}, has_fraction};
  }
  return all;
}

Attributes attributes_of(const ArraySet& set) {
  Attributes all;
  for (const auto& [name, value] : set.attributes) {
    if (const auto* text = std::get_if<std::string>(&value)) all[name].texts = {*text};
    if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) all[name].texts = *texts;
    if (const auto* number = std::get_if<Index>(&value)) all[name].numbers = {static_cast<double>(*number)};
    if (const auto* number = std::get_if<double>(&value)) all[name] = {{*number}, {}, true};
  }
  return all;
}

/// Null if there is none.
const Array* find_array(const ArraySet& set, const std::string& name) {
  const auto found =
      std::ranges::find_if(set.arrays, [&](const Array& array) { return "/" + array.spec.name == name; });
  return found == set.arrays.end() ? nullptr : &*found;
}

/// A list's cells, or a matrix's row by row.
std::vector<std::string> cells_of(const Array& array) {
  std::vector<std::string> cells;
  for (const auto& text : array.texts) cells.push_back(quoted_cell(text));
  if (!array.values) return cells;
  const auto shape = array.spec.shape();
  std::vector<double> numbers(array.spec.size());
  copy_box(array, std::vector<Index>(shape.size()), shape, SampleType::float64, numbers.data());
  for (const double number : numbers) cells.push_back(fmt::format("{}", number));
  return cells;
}

}  // namespace

const Array& array_named(const ArraySet& set, const std::string& name) {
  if (const auto* const array = find_array(set, name)) return *array;
  throw InputError("there is no array " + name);
}

ArrayFile as_array_file(const Path& path, const std::shared_ptr<const ArraySet>& set) {
  ArrayFile file;
  file.path = path;
  file.format = "memory";
  for (const auto& array : set->arrays) {
    const bool has_numbers = array.values || (array.texts.empty() && array.spec.size() == 0);
    file.arrays.push_back({"/" + array.spec.name, array.spec.shape(),
                           has_numbers ? std::optional(array.type) : std::nullopt,
                           std::string(has_numbers ? name_of(array.type) : "text")});
  }
  std::ranges::sort(file.arrays, {}, &ArrayInfo::name);
  file.attributes = [set](const std::string& object) {
    if (object == "/") return attributes_of(*set);
    const auto* const array = find_array(*set, object);
    return array == nullptr ? Attributes() : attributes_of(*array);
  };
  file.storage = [set](const std::string& name) {
    const auto& array = array_named(*set, name);
    ArrayStorage storage{.dense = is_dense(array) ? array.values.get() : nullptr, .is_on_gpu = array.is_on_gpu};
    for (const auto& dimension : array.spec.dimensions) storage.axis_names.push_back(dimension.name);
    return storage;
  };
  file.read_text = [set](const std::string& name) {
    const auto* const array = find_array(*set, name);
    return array != nullptr && array->texts.size() == 1 ? array->texts.front() : "";
  };
  file.read_box = [set](const std::string& name, const std::vector<Index>& first, const std::vector<Index>& extent,
                        SampleType type,
                        void* values) { copy_box(array_named(*set, name), first, extent, type, values); };
  return file;
}

Image as_image(const ArraySet& set, bool header_only) {
  auto shape = set.arrays.size() == 1 ? set.arrays.front().spec.shape() : std::vector<Index>{};
  const Index channels = shape.size() == 3 ? shape.back() : 1;
  if (shape.size() < 2 || shape.size() > 3 || (channels != 1 && channels != 3 && channels != 4)) {
    throw InputError(fmt::format("has the shape ({}), but an image is (rows, columns) or (rows, columns, 1, 3 or 4)",
                                 fmt::join(shape, ", ")));
  }
  const auto& array = set.arrays.front();
  if (array.type != SampleType::uint8 && array.type != SampleType::uint16 && !is_floating(array.type))
    throw InputError(fmt::format("holds {}, but an image holds uint8, uint16 or floats", name_of(array.type)));
  Image image{{{shape[0], shape[1]}, channels == 1 ? 1 : 3, is_floating(array.type) ? SampleType::float32 : array.type},
              {}};
  check_image_size(image.layout.size);
  if (header_only) return image;
  if (shape.size() == 3) shape.back() = image.layout.channels;
  image.allocate();
  copy_box(array, std::vector<Index>(shape.size()), shape, image.layout.type, image.bytes.data());
  return image;
}

std::string as_table_text(const ArraySet& set) {
  const auto shape = set.arrays.empty() ? std::vector<Index>{} : set.arrays.front().spec.shape();
  std::string text;
  if (set.arrays.size() == 1 && shape.size() == 2) {
    for (Index cell = 0; const auto& value : cells_of(set.arrays.front()))
      text += value + (++cell % shape.back() == 0 ? '\n' : ',');
    return text;
  }
  std::vector<std::vector<std::string>> columns;
  for (const auto& array : set.arrays) {
    if (shape.size() != 1 || array.spec.shape() != shape)
      throw InputError("is no table, which is one matrix or else lists of equal length");
    auto& cells = columns.emplace_back(cells_of(array));
    cells.insert(cells.begin(), quoted_cell(array.spec.name));
  }
  for (std::size_t row = 0; !columns.empty() && row < columns.front().size(); ++row) {
    for (const auto& cells : columns) text += cells[row] + (&cells == &columns.back() ? '\n' : ',');
  }
  return text;
}

}  // namespace tessera::io
