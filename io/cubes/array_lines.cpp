#include "io/cubes/array_lines.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/error.hpp"
#include "io/cubes/chunk_grid.hpp"
#include "io/cubes/gains.hpp"

namespace tessera::io {
namespace {

/// Copies (line, outer, inner) samples that lie the given steps apart.
void gather(const std::byte* from, std::array<Index, 3> counts, std::array<Index, 3> steps, Index bytes,
            std::byte* to) {
  const Index run = steps[2] == 1 ? counts[2] : 1;
  for (Index line = 0; line < counts[0]; ++line) {
    for (Index outer = 0; outer < counts[1]; ++outer) {
      for (Index inner = 0; inner < counts[2]; inner += run, to += run * bytes)
        std::memcpy(to, from + (line * steps[0] + outer * steps[1] + inner * steps[2]) * bytes, run * bytes);
    }
  }
}

ReadLines library_line_reader(const ArrayFile& file, const CubeArray& array) {
  return [read_box = file.read_box, info = array.info, axes = array.axes, layout = array.layout](LineRange lines,
                                                                                                 std::byte* samples) {
    const Index per_line = axes.line == axes.sample ? layout.samples : 1;
    std::vector<Index> first(info.shape.size());
    auto extent = info.shape;
    first[axes.line] = lines.first * per_line;
    extent[axes.line] = lines.count * per_line;
    if (axes.line <= std::min(axes.sample, axes.band.value_or(axes.sample)))
      return read_box(info.name, first, extent, layout.type, samples);

    // One at a time, so that all the readers together hold a single extra copy.
    static std::mutex reordering;
    const std::scoped_lock lock(reordering);
    std::vector<std::byte> stored(lines.count * layout.line_bytes());
    read_box(info.name, first, extent, layout.type, stored.data());
    std::vector<Index> step(extent.size(), 1);
    for (auto axis = extent.size() - 1; axis > 0; --axis) step[axis - 1] = step[axis] * extent[axis];
    std::array counts = {lines.count, layout.bands, layout.samples};
    std::array steps = {step[axes.line] * per_line, axes.band ? step[*axes.band] : 0, step[axes.sample]};
    if (layout.bands_last) {
      std::swap(counts[1], counts[2]);
      std::swap(steps[1], steps[2]);
    }
    gather(stored.data(), counts, steps, sample_bytes(layout.type), samples);
  };
}

/// Unset for an image that is stored by columns, or as a matrix.
std::optional<Interleave> interleave_of(const CubeAxes& axes) {
  if (axes.line >= axes.sample) return std::nullopt;
  const Index band = axes.band.value_or(axes.sample);
  return band < axes.line ? Interleave::bsq : band > axes.sample ? Interleave::bip : Interleave::bil;
}

/// Null for a matrix, or if a chunk reaches along an axis that is none of the cube's.
std::shared_ptr<const CubeChunks> as_cube_chunks(const ArrayChunks& chunks, const CubeAxes& axes) {
  if (axes.line == axes.sample) return nullptr;
  for (Index axis = 0; axis < std::ssize(chunks.shape); ++axis) {
    if (chunks.shape[axis] > 1 && axis != axes.line && axis != axes.sample && axis != axes.band) return nullptr;
  }
  return std::make_shared<CubeChunks>(CubeChunks{chunks, {axes.line, axes.sample, axes.band.value_or(-1)}});
}

/// The chunks of arrays that each are one band, as those of one array with the bands first. Null unless all are alike.
std::shared_ptr<const CubeChunks> stacked_chunks(const std::vector<CubeFile>& parts,
                                                 const std::vector<BandOfPart>& bands) {
  const auto& first = parts.front().chunks;
  std::vector<ArrayChunks> arrays;
  for (const auto& band : bands) {
    const auto& own = parts[band.part].chunks;
    if (!first || !own || own->axes != first->axes || own->axes.band >= 0 || own->array.shape != first->array.shape)
      return nullptr;
    arrays.push_back(own->array);
  }
  CubeChunks stacked{first->array, {first->axes.line + 1, first->axes.sample + 1, 0}};
  stacked.array.shape.insert(stacked.array.shape.begin(), 1);
  stacked.array.decode = [arrays](const std::vector<Index>& origin, ChunkBuffers& buffers, const TakeSamples& take) {
    arrays[origin.front()].decode({origin.begin() + 1, origin.end()}, buffers, take);
  };
  return std::make_shared<CubeChunks>(std::move(stacked));
}

}  // namespace

void attach_array(const ArrayFile& file, const CubeArray& array, CubeFile& cube) {
  const auto& axes = array.axes;
  auto direct = file.direct_access ? file.direct_access(array.info) : DirectAccess();
  if (const auto interleave = interleave_of(axes); direct.contiguous && interleave) {
    direct.contiguous->interleave = *interleave;
    return attach_raw_storage(cube.cube, *direct.contiguous);
  }
  if (direct.chunks) cube.chunks = as_cube_chunks(*direct.chunks, axes);
  // Of a chunk that is not compressed, the library can read a part.
  if (cube.chunks && direct.chunks->is_compressed) return attach_chunks(cube.cube, *cube.chunks);
  if (const auto& chunk = array.storage.chunk_shape; chunk.size() == array.info.shape.size())
    cube.cube.lines_per_read =
        std::max<Index>(1, chunk[axes.line] / (axes.line == axes.sample ? array.layout.samples : 1));
  cube.cube.read = library_line_reader(file, array);
  if (axes.line <= std::min(axes.sample, axes.band.value_or(axes.sample)))
    (array.storage.is_on_gpu ? cube.cube.on_gpu : cube.cube.preloaded) = array.storage.dense;
}

CubeFile join_bands(const std::vector<CubeFile>& parts, const std::vector<BandOfPart>& bands) {
  auto joined = parts.front();
  auto& layout = joined.cube.layout;
  std::vector<Cube> cubes;
  for (const auto& part : parts) {
    const auto& own = cubes.emplace_back(part.cube).layout;
    if (own.lines != layout.lines || own.samples != layout.samples || own.type != layout.type)
      throw InputError(part.variable + " has another size or type than " + joined.variable);
  }
  layout.bands = std::ssize(bands);
  check_limits(layout);
  joined.validity = {};
  joined.chunks = stacked_chunks(parts, bands);
  joined.cube.preloaded = joined.cube.on_gpu = nullptr;
  joined.cube.flagged_bands.clear();
  std::vector<double> gains;
  std::vector<double> offsets;
  for (const auto& [part, band] : bands) {
    if (std::ranges::count(cubes[part].flagged_bands, band) > 0) joined.cube.flagged_bands.push_back(std::ssize(gains));
    gains.push_back(cubes[part].gain(band));
    offsets.push_back(cubes[part].offset(band));
    joined.validity.values.push_back(parts[part].validity.values.at(0));
  }
  joined.cube.scale = 1;
  set_gains(joined.cube, gains, offsets);
  joined.cube.read = [cubes, bands, layout](LineRange lines, std::byte* samples) {
    const Index row_bytes = layout.line_bytes() / layout.bands;
    std::vector<std::byte> stored;
    for (std::size_t part = 0; part < cubes.size(); ++part) {
      const auto& cube = cubes[part];
      stored.resize(lines.count * cube.layout.line_bytes());
      cube.read(lines, stored.data());
      for (Index band = 0; band < layout.bands; ++band) {
        for (Index line = 0; bands[band].part == part && line < lines.count; ++line) {
          std::copy_n(&stored[line * cube.layout.line_bytes() + bands[band].band * row_bytes], row_bytes,
                      samples + line * layout.line_bytes() + band * row_bytes);
        }
      }
    }
  };
  return joined;
}

}  // namespace tessera::io
