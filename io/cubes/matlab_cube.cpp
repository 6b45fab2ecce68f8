#include "io/cubes/matlab_cube.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/cubes/raw_cube.hpp"
#include "io/matlab/reader.hpp"

namespace tessera::io {
namespace {

/// 0 if the file has no such positive whole number.
Index size_named(const MatlabReader& reader, const std::string& lower_case_name) {
  for (const auto& array : reader.arrays()) {
    if (lower_case(array.name) != lower_case_name || !array.type || array.size() != 1) continue;
    const double value = reader.read_numbers(array).front();
    if (value >= 1 && value < 0x1p31 && value == std::trunc(value)) return static_cast<Index>(value);
  }
  return 0;
}

std::optional<CubeLayout> layout_of(const ArrayInfo& array, Index rows, Index columns) {
  const auto& shape = array.shape;
  if (!array.type) return std::nullopt;
  if (shape.size() == 3) return CubeLayout{shape[0], shape[1], shape[2], *array.type, false};
  if (shape.size() != 2 || rows * columns == 0 || std::min(shape[0], shape[1]) < 2) return std::nullopt;
  if (shape[1] == rows * columns) return CubeLayout{rows, columns, shape[0], *array.type, true};
  if (shape[0] == rows * columns) return CubeLayout{rows, columns, shape[1], *array.type, false};
  return std::nullopt;
}

/// A slice is one band, as (column, row), or for a bands x pixels matrix one column, as (row, band). Either way, the
/// part of a row that a run of slices holds is one run of the scratch file.
/// Returns whether all values are small integers, as they often are in an array of doubles.
template <class Sample>
bool unpack(const MatlabReader& reader, const ArrayInfo& array, const CubeLayout& layout, Index piece_bytes,
            const File& scratch) {
  const Index slices = layout.bands_last ? layout.samples : layout.bands;
  const Index across = layout.bands_last ? layout.bands : layout.samples;
  const Index row_step = layout.bands_last ? across : 1;
  const Index across_step = layout.bands_last ? 1 : layout.lines;
  const Index positions_per_slice = layout.bands_last ? layout.lines : 1;
  const Index slice_size = layout.lines * across;
  const Index per_piece = std::clamp<Index>(piece_bytes / bytes_of<Sample>(slice_size), 1, slices);
  std::vector<Sample> piece(per_piece * slice_size);
  std::vector<Sample> run(per_piece * across);
  bool small_integers = true;
  for (Index first = 0; first < slices; first += per_piece) {
    const Index count = std::min(per_piece, slices - first);
    reader.read_slices(array, first * positions_per_slice, count * positions_per_slice, piece.data());
    small_integers =
        small_integers && std::ranges::none_of(std::span(piece).first(count * slice_size), [](Sample stored) {
          const auto value = static_cast<double>(stored);
          return std::abs(value) > 65535 || value > std::floor(value);
        });
    for (Index row = 0; row < layout.lines; ++row) {
      for (Index slice = 0; slice < count; ++slice) {
        const Sample* from = piece.data() + slice * slice_size + row * row_step;
        for (Index i = 0; i < across; ++i) run[slice * across + i] = from[i * across_step];
      }
      scratch.write(bytes_of<Sample>((row * slices + first) * across),
                    std::as_bytes(std::span(run).first(count * across)));
    }
  }
  return small_integers;
}

}  // namespace

CubeFile open_matlab_cube(const CubeRequest& request) {
  const MatlabReader reader(request.path);
  const Index rows = size_named(reader, "nrow");
  const Index columns = size_named(reader, "ncol");
  auto candidates = reader.arrays();
  std::erase_if(candidates, [&](const ArrayInfo& array) { return !layout_of(array, rows, columns); });

  CubeFile file;
  auto& layout = file.cube.layout;
  const auto array = with_prefix(request.path, [&] {
    const auto* role = candidates.empty() || !request.variable.empty()
                           ? "the cube (real rows x columns x bands, or bands x pixels with nRow and nCol)"
                           : "the cube";
    auto chosen = choose_array(reader.arrays(), candidates, request.variable, role, "choose one with --variable");
    layout = *layout_of(chosen, rows, columns);
    check_limits(layout);
    return chosen;
  });
  file.format = "MATLAB";
  file.variable = array.name;
  file.interleave = layout.bands_last ? "bands x pixels" : "pixels x bands";
  if (array.shape.size() == 3) file.interleave = "rows x columns x bands";
  for (const auto& other : reader.arrays()) {
    if (other.type && names_wavelengths(other.name) && other.size() == static_cast<double>(layout.bands)) {
      set_wavelengths(file, reader.read_numbers(other), "");
    }
  }
  if (request.header_only) return file;

  const auto scratch = std::make_shared<File>(File::scratch(request.scratch_folder));
  const Index piece_bytes = std::min(request.memory_bytes / 2, 1024 * mebibyte);
  file.cube.has_small_integers = with_sample_type(
      layout.type, [&]<class Sample>(Sample) { return unpack<Sample>(reader, array, layout, piece_bytes, *scratch); });
  attach_raw_storage(file.cube, {.file = scratch, .interleave = layout.bands_last ? Interleave::bip : Interleave::bil});
  return file;
}

}  // namespace tessera::io
