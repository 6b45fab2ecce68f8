#include "io/cubes/column_major.hpp"

#include <algorithm>
#include <cmath>

#include "io/cubes/raw_cube.hpp"

namespace tessera::io {
namespace {

/// The steps in the array from one line, sample and band to the next.
struct Strides {
  Index line;
  Index sample;
  Index band;
};

Strides strides_of(const ColumnMajorCube& stored) {
  const auto [lines, samples] = stored.image;
  const Index bands = stored.array.shape[stored.band_axis];
  if (stored.array.shape.size() == 3 && stored.band_axis == 1) return {1, lines * bands, lines};
  const Index pixel = stored.band_axis == 0 ? bands : 1;
  const Index band = stored.band_axis == 0 ? 1 : lines * samples;
  return stored.pixels_by_rows ? Strides{samples * pixel, pixel, band} : Strides{pixel, lines * pixel, band};
}

/// A slice is one step of the slowest axis: a band, a column or a row. The scratch file has bands last unless slices
/// are bands, so the part of a row that a run of slices holds is one run of it.
/// Returns whether all values are small integers, as they often are in an array of doubles.
template <class Sample>
bool unpack(const ColumnMajorCube& stored, const ReadSlices& read, Index piece_bytes, const File& scratch) {
  const auto layout = stored.layout();
  const auto strides = strides_of(stored);
  const bool slices_are_rows = layout.bands_last && stored.pixels_by_rows;
  const Index slices = slices_are_rows ? layout.lines : layout.bands_last ? layout.samples : layout.bands;
  const Index across = layout.bands_last ? layout.bands : layout.samples;
  const Index across_step = layout.bands_last ? strides.band : strides.sample;
  const Index positions_per_slice = stored.array.shape.back() / slices;
  const Index slice_size = layout.pixels() * layout.bands / slices;
  const Index per_piece = std::clamp<Index>(piece_bytes / bytes_of<Sample>(slice_size), 1, slices);
  std::vector<Sample> piece(per_piece * slice_size);
  std::vector<Sample> run(per_piece * across);
  bool small_integers = true;
  for (Index first = 0; first < slices; first += per_piece) {
    const Index count = std::min(per_piece, slices - first);
    const auto values = std::span(piece).first(count * slice_size);
    read(first * positions_per_slice, count * positions_per_slice, piece.data());
    small_integers = small_integers && std::ranges::none_of(values, [](Sample sample) {
                       const auto value = static_cast<double>(sample);
                       return std::abs(value) > 65535 || value > std::floor(value);
                     });
    if (slices_are_rows) scratch.write(bytes_of<Sample>(first * slice_size), std::as_bytes(values));
    for (Index row = 0; !slices_are_rows && row < layout.lines; ++row) {
      for (Index slice = 0; slice < count; ++slice) {
        const Sample* from = piece.data() + slice * slice_size + row * strides.line;
        for (Index i = 0; i < across; ++i) run[slice * across + i] = from[i * across_step];
      }
      scratch.write(bytes_of<Sample>((row * slices + first) * across),
                    std::as_bytes(std::span(run).first(count * across)));
    }
  }
  return small_integers;
}

}  // namespace

CubeLayout ColumnMajorCube::layout() const {
  return {image.lines, image.samples, array.shape[band_axis], *array.type, band_axis + 1 < std::ssize(array.shape)};
}

std::optional<ColumnMajorCube> matrix_as_cube(const ArrayInfo& array, ImageShape image, bool pixels_by_rows) {
  const auto& shape = array.shape;
  if (!array.type || shape.size() != 2 || std::min(shape[0], shape[1]) < 2) return std::nullopt;
  for (const Index band_axis : {0, 1}) {
    if (shape[1 - band_axis] == image.lines * image.samples)
      return ColumnMajorCube{array, band_axis, image, pixels_by_rows};
  }
  return std::nullopt;
}

ColumnMajorCube box_as_cube(const ArrayInfo& array, Index band_axis) {
  return {array, band_axis, {array.shape[band_axis == 0 ? 1 : 0], array.shape[band_axis == 2 ? 1 : 2]}};
}

void unpack_column_major(Cube& cube, const ColumnMajorCube& stored, const ReadSlices& read,
                         const CubeRequest& request) {
  const auto scratch = std::make_shared<File>(File::scratch(request.scratch_folder));
  const Index piece_bytes = std::min(request.memory_bytes / 2, 1024 * mebibyte);
  cube.has_small_integers = with_sample_type(
      cube.layout.type, [&]<class Sample>(Sample) { return unpack<Sample>(stored, read, piece_bytes, *scratch); });
  attach_raw_storage(cube, {.file = scratch, .interleave = cube.layout.bands_last ? Interleave::bip : Interleave::bil});
}

}  // namespace tessera::io
