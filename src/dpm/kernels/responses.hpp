#pragma once

#include <span>

#include "dpm/kernels/tables.hpp"
#include "engine/device.hpp"

namespace tessera::dpm {

enum class Precision { exact, fast };

/// The unit in which responses are computed or skipped: a square of positions, for all filters of a bank.
struct TileShape {
  int side;
  int max_planes;
};

constexpr TileShape host_tile{.side = 4, .max_planes = 1};
constexpr TileShape gpu_tile{.side = 16, .max_planes = 48};

/// The correlations of some consecutive banks with their levels. Pointers are to device memory, and spans to the
/// host's.
struct Responses {
  Tables tables;
  const float* features;
  const float* weights;        ///< for each bank (plane, row, column, feature)
  const void* packed_weights;  ///< from `pack_weights`
  const int* tile_marks;       ///< if given, tiles marked 0 are left as they are
  Precision precision;
  int first_bank;
  int end_bank;
};

/// Bytes of the copy of the weights that tensor cores read; 0 where they are not used.
Index packed_weight_bytes(const engine::Device& device, std::span<const Bank> banks);
void pack_weights(engine::Device& device, std::span<const Bank> banks, const float* weights, void* packed);

/// `sheets` ends with one that only counts the tiles. A response does not depend on which tiles are marked. Queued.
void compute_responses(engine::Device& device, const Responses& job, std::span<const Bank> banks,
                       std::span<const Sheet> sheets);

namespace simd {
void compute_responses(const Responses& job, int threads);
}

}  // namespace tessera::dpm
