#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"
#include "io/chunks.hpp"

namespace tessera::io {

/// Which of an array's axes hold a cube's lines, samples and bands. Along any other, a chunk has length 1.
struct ChunkAxes {
  Index line = 0;
  Index sample = 1;
  Index band = 2;  ///< -1 for a single band with no axis

  bool operator==(const ChunkAxes&) const = default;
};

/// Where a cube's chunks lie among its lines. Chunks are numbered row by row, and a row is all that hold the same
/// lines.
class ChunkGrid {
 public:
  ChunkGrid(const CubeLayout& layout, const std::vector<Index>& chunk_shape, ChunkAxes axes);

  [[nodiscard]] Index chunk_lines() const { return axes_[line_axis_].extent; }
  [[nodiscard]] Index chunk_bytes() const { return axes_[0].extent * axes_[1].extent * axes_[2].extent * bytes_; }
  [[nodiscard]] Index chunks_per_row() const;
  /// The first chunk that holds any of the lines, and the first after those that do.
  [[nodiscard]] std::pair<Index, Index> chunks_of(LineRange lines) const;
  /// Where a chunk starts in the array.
  [[nodiscard]] std::vector<Index> origin(Index chunk) const;

  /// Copies those samples of a chunk that lie in `lines` to their places in `samples`.
  [[nodiscard]] TakeSamples scatter(Index chunk, LineRange lines, std::byte* samples) const;

  /// Reads lines from uncompressed chunks in `file`, and of each chunk little more than those lines.
  void read_uncompressed(const File& file, const std::function<Index(Index chunk)>& offset_of, LineRange lines,
                         std::byte* samples) const;
  /// Fewer lines would make the reads of `read_uncompressed` small.
  [[nodiscard]] Index lines_per_uncompressed_read() const;

 private:
  struct Axis {
    Index in_array;
    Index length;  ///< of the cube
    Index extent;  ///< of a chunk
    Index step;    ///< in samples, among the cube's lines
  };

  [[nodiscard]] std::array<Index, 3> start_of(Index chunk) const;
  /// Samples from one line of a chunk to the next.
  [[nodiscard]] Index line_step() const;

  std::array<Axis, 3> axes_;  ///< as a chunk stores them, the slowest first
  int line_axis_ = 0;
  std::size_t array_axes_;
  Index bytes_;
};

/// A cube's samples as its file stores them.
struct CubeChunks {
  ArrayChunks array;
  ChunkAxes axes;
};

/// Makes `cube`, whose sizes and type are set, decode all the chunks that hold the lines which it is asked for.
void attach_chunks(Cube& cube, const CubeChunks& chunks);

}  // namespace tessera::io
