#include "io/cubes/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/cubes/band_axis.hpp"
#include "io/cubes/column_major.hpp"
#include "io/cubes/raw_cube.hpp"

namespace tessera::io {
namespace {

constexpr Index max_npy_header_bytes = 65536;

struct NpyHeader {
  ArrayInfo array;
  bool is_column_major = false;
  bool is_swapped = false;
  Index data_offset = 0;
};

/// What follows 'key': in a Python dictionary, up to `end`.
std::string_view entry_in(std::string_view dictionary, const std::string& key, char end) {
  const auto colon = dictionary.find(':', dictionary.find("'" + key + "'"));
  if (colon == std::string_view::npos) throw InputError(fmt::format("its header has no '{}'", key));
  return trim(dictionary.substr(colon + 1, dictionary.find(end, colon) - colon - 1));
}

/// After six bytes of magic and two of version comes the dictionary's length: in two bytes, or from version 2 in four.
NpyHeader parse_npy_header(std::string_view start) {
  if (start.size() < 12 || !start.starts_with("\x93NUMPY")) throw InputError("is no NumPy array");
  const Index first = start[6] == 1 ? 10 : 12;
  Index length = 0;
  for (Index at = first - 1; at >= 8; --at) length = 256 * length + static_cast<unsigned char>(start[at]);
  const auto dictionary = start.substr(first, length);

  using enum SampleType;
  static const std::map<std::string_view, SampleType> types = {
      {"b1'", uint8},  {"i1'", int8},  {"u1'", uint8},  {"i2'", int16},   {"u2'", uint16}, {"i4'", int32},
      {"u4'", uint32}, {"i8'", int64}, {"u8'", uint64}, {"f4'", float32}, {"f8'", float64}};
  const auto code = entry_in(dictionary, "descr", ',');
  const auto type = types.find(code.substr(std::min<std::size_t>(2, code.size())));
  if (type == types.end())
    throw InputError(fmt::format("its type is {:.20}; only integers, float32 and float64 are read", code));
  NpyHeader header{{"the array", {}, type->second, std::string(name_of(type->second))},
                   entry_in(dictionary, "fortran_order", ',').starts_with("True"),
                   code[1] == (std::endian::native == std::endian::big ? '<' : '>'),
                   first + length};
  const auto extents = entry_in(dictionary, "shape", ')');
  for (const auto extent : split(extents.substr(extents.find('(') + 1), ',')) {
    if (!trim(extent).empty()) header.array.shape.push_back(parse_integer(extent).value_or(0));
  }
  return header;
}

/// Which axes are which. NumPy flattens an image along its rows.
ColumnMajorCube arrange(ArrayInfo array, const CubeRequest& request, Index listed_bands, CubeFile& file) {
  if (array.shape.size() == 2 && request.shape) {
    if (const auto matrix = matrix_as_cube(array, *request.shape, true)) return *matrix;
    throw InputError(fmt::format("{} has no axis with the {} x {} pixels of --shape", array.describe(),
                                 request.shape->lines, request.shape->samples));
  }
  if (array.shape.empty() || array.shape.size() > 3) throw InputError(array.describe() + " is no cube");
  if (array.shape.size() < 3) {
    array.shape.resize(3, 1);
    return box_as_cube(array, 2);
  }
  auto band_axis = band_axis_asked(request.band_axis);
  if (!band_axis) band_axis = only_axis_of_length(array.shape, listed_bands);
  file.band_axis_is_assumed = !band_axis;
  return box_as_cube(array, band_axis.value_or(2));
}

}  // namespace

CubeFile open_npy(const CubeRequest& request, Index listed_bands) {
  const auto start = first_bytes(request.path, max_npy_header_bytes);
  const auto data = std::make_shared<const File>(File::open_input(request.path));
  CubeFile file;
  file.format = "NumPy";
  auto& layout = file.cube.layout;
  NpyHeader header;
  ColumnMajorCube stored;
  with_prefix(request.path, [&] {
    header = parse_npy_header(start);
    stored = arrange(header.array, request, listed_bands, file);
    check_limits(layout = stored.layout());
    if (const Index needed = header.data_offset + layout.lines * layout.line_bytes(); data->size() < needed) {
      throw InputError(fmt::format("{} needs {} bytes, but the file holds {}; is the copy complete?",
                                   header.array.describe(), needed, data->size()));
    }
  });
  const Index place = stored.band_axis + 1 == std::ssize(stored.array.shape) ? 2 : stored.band_axis;
  file.interleave = header.is_column_major ? "by columns" : std::array{"bsq", "bil", "bip"}[place];
  if (!header.is_column_major) {
    attach_raw_storage(file.cube, {data, header.data_offset, static_cast<Interleave>(place), header.is_swapped});
  } else if (!request.header_only) {
    const Index slice_bytes = layout.lines * layout.line_bytes() / stored.array.shape.back();
    const auto read = [&](Index first, Index count, void* values) {
      const std::span bytes(static_cast<std::byte*>(values), count * slice_bytes);
      data->read(header.data_offset + first * slice_bytes, bytes);
      if (header.is_swapped) swap_byte_order(bytes, sample_bytes(layout.type));
    };
    unpack_column_major(file.cube, stored, read, request);
  }
  return file;
}

}  // namespace tessera::io
