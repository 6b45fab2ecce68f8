#pragma once

#include <cstdint>

// Marks a function that Kokkos kernels share with code compiled without Kokkos.
#ifdef __CUDACC__
#define TESSERA_PORTABLE __host__ __device__ __forceinline__
#else
#define TESSERA_PORTABLE inline __attribute__((always_inline))
#endif

namespace tessera {

/// Every count and offset: a cube passes 2^31 samples at under ten million pixels.
using Index = std::int64_t;

TESSERA_PORTABLE constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
TESSERA_PORTABLE constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

template <class T>
constexpr Index bytes_of(Index count) {
  return count * static_cast<Index>(sizeof(T));
}

constexpr Index mebibyte = Index{1} << 20;

}  // namespace tessera
