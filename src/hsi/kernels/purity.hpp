#pragma once

#include <cstdint>

#include "hsi/kernels/solve.hpp"

// The refinement's kernels. All pointers are to device memory, and all calls are queued.
namespace tessera::hsi {

/// A sample is a chunk of unit-length pixels with one more row: the lengths that they had.
constexpr Index sample_extra_rows = Chunk::extra_rows + 1;

/// Sums of these do not depend on their order, and so not on threads or ranks.
TESSERA_PORTABLE std::int64_t in_fixed_point(double value) { return static_cast<std::int64_t>(value * 0x1p32); }

/// Copies the bands of the listed pixels behind those that `to` has. `start` is the number of `from`'s first.
void append_pixels(engine::Device& device, const Chunk& from, Index start, std::span<const Index> pixels,
                   const Chunk& to);

/// Stores the bands of `from` as the sample's pixels from `first`. A pixel of no length is left out.
void store_unit_pixels(engine::Device& device, const Chunk& from, const Chunk& sample, Index first);

/// Turns the abundances into shares of their sum, and raises each endmember's key to the `extreme_key` of its greatest.
void find_purest(engine::Device& device, const Chunk& sample, std::span<const Index> pixels, const Maps& maps,
                 std::span<std::int64_t> keys);

/// Adds each pixel that is nearly as pure as an endmember's purest to its row of `sums`: coordinates, 1, and length.
void add_up_members(engine::Device& device, const Chunk& sample, const Maps& shares, std::span<const std::int64_t> keys,
                    std::span<std::int64_t> sums);

}  // namespace tessera::hsi
