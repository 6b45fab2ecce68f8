#pragma once

#include "engine/exec.hpp"
#include "hsi/kernels/chunk.hpp"

// How portable kernels see their arguments. The pixel is the last axis.
namespace tessera::hsi {

/// The bands, and the rows after them.
inline engine::View<double**> chunk_view(const Chunk& chunk, Index extra_rows = Chunk::extra_rows) {
  return engine::View<double**>(chunk.values, chunk.bands + extra_rows, chunk.stride);
}

inline engine::View<float**> maps_view(const Maps& maps, Index planes) {
  return engine::View<float**>(maps.values, planes, maps.stride);
}

/// As many whole rows of that length as `values` holds.
template <class T>
engine::View<T**> rows_view(std::span<T> values, Index length) {
  return engine::View<T**>(values.data(), std::ssize(values) / length, length);
}

}  // namespace tessera::hsi
