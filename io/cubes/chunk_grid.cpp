#include "io/cubes/chunk_grid.hpp"

#include <algorithm>
#include <cstring>

namespace tessera::io {
namespace {

void copy_run(const std::byte* from, Index count, Index bytes, std::byte* to, Index to_step) {
  if (to_step == 1) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  const auto copy = [&]<Index size>() {
    for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_step * size, from + i * size, size);
  };
  switch (bytes) {
    case 1: return copy.operator()<1>();
    case 2: return copy.operator()<2>();
    case 4: return copy.operator()<4>();
    default: return copy.operator()<8>();
  }
}

}  // namespace

ChunkGrid::ChunkGrid(const CubeLayout& layout, const std::vector<Index>& chunk_shape, ChunkAxes axes)
    : axes_{{{axes.line, layout.lines, chunk_shape[axes.line], layout.offset(1, 0, 0)},
             {axes.sample, layout.samples, chunk_shape[axes.sample], layout.offset(0, 1, 0)},
             {axes.band, layout.bands, axes.band < 0 ? 1 : chunk_shape[axes.band], layout.offset(0, 0, 1)}}},
      array_axes_(chunk_shape.size()),
      bytes_(sample_bytes(layout.type)) {
  // An axis of extent 1 may stand anywhere, and in front it leaves the longest runs.
  std::ranges::sort(axes_, {}, [](const Axis& axis) { return std::pair(axis.extent > 1, axis.in_array); });
  while (axes_[line_axis_].in_array != axes.line) ++line_axis_;
}

Index ChunkGrid::chunks_per_row() const {
  Index count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis != line_axis_) count *= divide_up(axes_[axis].length, axes_[axis].extent);
  }
  return count;
}

std::pair<Index, Index> ChunkGrid::chunks_of(LineRange lines) const {
  if (lines.count == 0) return {0, 0};
  return {lines.first / chunk_lines() * chunks_per_row(),
          divide_up(lines.first + lines.count, chunk_lines()) * chunks_per_row()};
}

std::array<Index, 3> ChunkGrid::start_of(Index chunk) const {
  std::array<Index, 3> start{};
  for (int axis = 2; axis >= 0; --axis) {
    if (axis == line_axis_) continue;
    const Index count = divide_up(axes_[axis].length, axes_[axis].extent);
    start[axis] = chunk % count * axes_[axis].extent;
    chunk /= count;
  }
  start[line_axis_] = chunk * chunk_lines();
  return start;
}

std::vector<Index> ChunkGrid::origin(Index chunk) const {
  const auto start = start_of(chunk);
  std::vector<Index> origin(array_axes_);
  for (int axis = 0; axis < 3; ++axis) {
    if (axes_[axis].in_array >= 0) origin[axes_[axis].in_array] = start[axis];
  }
  return origin;
}

TakeSamples ChunkGrid::scatter(Index chunk, LineRange lines, std::byte* samples) const {
  const auto start = start_of(chunk);
  std::array<Index, 3> low{};
  std::array<Index, 3> high{};
  Index corner = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto wanted = axis == line_axis_ ? lines : LineRange{0, axes_[axis].length};
    low[axis] = std::max<Index>(0, wanted.first - start[axis]);
    high[axis] = std::min(axes_[axis].extent, wanted.first + wanted.count - start[axis]);
    corner += (start[axis] - wanted.first) * axes_[axis].step;
  }
  return [=, axes = axes_, bytes = bytes_](Index first, Index count, const std::byte* from) {
    const Index run = axes[2].extent;
    Index i = first / run / axes[1].extent;
    Index j = first / run % axes[1].extent;
    for (Index at = -(first % run); at < count; at += run) {
      const Index begin = std::max(low[2], -at);
      const Index end = std::min(high[2], count - at);
      if (i >= low[0] && i < high[0] && j >= low[1] && j < high[1] && begin < end) {
        const Index place = corner + i * axes[0].step + j * axes[1].step + begin * axes[2].step;
        copy_run(from + (at + begin) * bytes, end - begin, bytes, samples + place * bytes, axes[2].step);
      }
      if (++j == axes[1].extent) std::tie(i, j) = std::pair<Index, Index>(i + 1, 0);
    }
  };
}

Index ChunkGrid::line_step() const {
  Index step = 1;
  for (int axis = line_axis_ + 1; axis < 3; ++axis) step *= axes_[axis].extent;
  return step;
}

Index ChunkGrid::lines_per_uncompressed_read() const {
  constexpr Index min_read_bytes = 16384;
  return std::min(chunk_lines(), divide_up(min_read_bytes, line_step() * bytes_));
}

void ChunkGrid::read_uncompressed(const File& file, const std::function<Index(Index)>& offset_of, LineRange lines,
                                  std::byte* samples) const {
  // To read through so few bytes is quicker than another call.
  constexpr Index max_skipped_bytes = 8192;
  const Index plane = chunk_lines() * line_step();
  const Index planes = chunk_bytes() / bytes_ / plane;
  ByteBuffer buffer;
  for (auto [chunk, end_chunk] = chunks_of(lines); chunk < end_chunk; ++chunk) {
    const Index top = start_of(chunk)[line_axis_];
    const Index begin = std::max<Index>(0, lines.first - top) * line_step();
    const Index end = std::min(chunk_lines(), lines.first + lines.count - top) * line_step();
    const Index planes_per_read = (plane - (end - begin)) * bytes_ <= max_skipped_bytes ? planes : 1;
    const auto take = scatter(chunk, lines, samples);
    for (Index first_plane = 0; first_plane < planes; first_plane += planes_per_read) {
      const Index stop = (first_plane + planes_per_read - 1) * plane + end;
      for (Index first = first_plane * plane + begin; first < stop; first += chunk_piece_bytes / bytes_) {
        const auto piece = buffer.reserve(std::min(chunk_piece_bytes, (stop - first) * bytes_));
        file.read(offset_of(chunk) + first * bytes_, piece);
        take(first, std::ssize(piece) / bytes_, piece.data());
      }
    }
  }
}

void attach_chunks(Cube& cube, const CubeChunks& chunks) {
  // A chunk of one band is then copied in runs, and not sample by sample.
  if (chunks.axes.band < 0 || chunks.array.shape[chunks.axes.band] == 1) cube.layout.bands_last = false;
  const ChunkGrid grid(cube.layout, chunks.array.shape, chunks.axes);
  cube.lines_per_read = grid.chunk_lines();
  cube.read = [grid, decode = chunks.array.decode](LineRange lines, std::byte* samples) {
    ChunkBuffers buffers;
    for (auto [chunk, end] = grid.chunks_of(lines); chunk < end; ++chunk)
      decode(grid.origin(chunk), buffers, grid.scatter(chunk, lines, samples));
  };
}

}  // namespace tessera::io
