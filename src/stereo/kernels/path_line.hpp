#pragma once

#include "stereo/kernels/sgm.hpp"

namespace tessera::stereo {

/// One line of one of SGM's paths through a strip. A diagonal that leaves by a side starts afresh from the other, so
/// that all lines of a path are equally long.
struct PathLine {
  int path;
  int dx;
  int dy;
  int x;
  int y;
  int steps;

  static TESSERA_PORTABLE int count(const Volumes& volumes) {
    return 2 * (volumes.strip.end - volumes.strip.first) + (volumes.paths - 2) * volumes.columns;
  }

  /// The rows come first, since they are usually the longest.
  static TESSERA_PORTABLE PathLine at(int line, const Volumes& volumes) {
    const auto [top, first, end, bottom] = volumes.strip;
    const int rows = end - first;
    if (line < rows) return {0, 1, 0, 0, first + line, volumes.columns};
    if (line < 2 * rows) return {1, -1, 0, volumes.columns - 1, first + line - rows, volumes.columns};
    const int path = 2 + (line - 2 * rows) / volumes.columns;
    const int x = (line - 2 * rows) % volumes.columns;
    const int dx = path < 4 ? 0 : path < 6 ? 1 : -1;
    return path % 2 == 0 ? PathLine{path, dx, 1, x, top, end - top}
                         : PathLine{path, dx, -1, x, bottom - 1, bottom - first};
  }

  /// Whether the next pixel continues the path.
  TESSERA_PORTABLE bool advance(int columns) {
    y += dy;
    x += dx;
    if (x >= 0 && x < columns) return true;
    x -= dx * columns;
    return false;
  }
};

}  // namespace tessera::stereo
