#pragma once

#include <Kokkos_Core.hpp>

#include "stereo/kernels/census.hpp"

namespace tessera::stereo {

KOKKOS_FORCEINLINE_FUNCTION int differing_bits(std::uint32_t a, std::uint32_t b) {
  return Kokkos::Experimental::popcount_builtin((a ^ b) & Signatures::bit_mask);
}

/// The clipped distance between the signatures whose first words these are.
KOKKOS_FORCEINLINE_FUNCTION int hamming(const Signatures& signatures, const std::uint32_t* left,
                                        const std::uint32_t* right, int clip) {
  const int second = signatures.pixels();
  const int more = signatures.words_per_pixel > 1 ? differing_bits(left[second], right[second]) : 0;
  return min_of(differing_bits(*left, *right) + more, clip);
}

}  // namespace tessera::stereo
