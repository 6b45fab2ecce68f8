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

/// The correlations of some consecutive banks with their levels. All in device memory.
struct Responses {
  Tables tables;
  std::span<const float> features;
  std::span<const float> weights;             ///< for each bank (plane, row, column, feature)
  std::span<const std::byte> packed_weights;  ///< from `pack_weights`
  std::span<const int> tile_marks;            ///< unless empty, tiles marked 0 are left as they are
  Precision precision;
  int first_bank;
  int end_bank;
};

/// Bytes of the copy of the weights that tensor cores read; 0 where they are not used.
Index packed_weight_bytes(const engine::Device& device, std::span<const Bank> banks);
void pack_weights(engine::Device& device, std::span<const Bank> banks, std::span<const float> weights,
                  std::span<std::byte> packed);

/// `banks` and `sheets` are the host's copies. A response does not depend on which tiles are marked. Queued.
void compute_responses(engine::Device& device, const Responses& job, std::span<const Bank> banks,
                       std::span<const Sheet> sheets);

/// Tensor cores gather the responses of parts of this size, which is that of all published mixtures, and of so many
/// parts at once.
constexpr Extent gathered_part{6, 6};
constexpr int gathered_planes = 8;

/// Whether the device can compute the responses of these banks for listed hypotheses alone.
bool can_gather(const engine::Device& device, std::span<const Bank> roots, std::span<const Bank> parts);
/// The workspace for so many cells of features, and tiles of so many banks.
Index gathering_bytes(Index cells, Index tiles, Index banks);
/// Puts the features into the workspace, once for any number of gatherings. Queued.
void prepare_gathering(engine::Device& device, std::span<const float> features, std::span<std::byte> workspace);
/// As `compute_responses`, to the bit, but only where `survivors` may put their parts, whose banks are those of `job`.
/// In `exact` precision it does their roots too; in half precision whole tiles do those sooner. Queued.
void gather_responses(engine::Device& device, const Responses& job, std::span<const Sheet> sheets,
                      const Survivors& survivors, std::span<std::byte> workspace);

namespace simd {
void compute_responses(const Responses& job, int threads);
}

}  // namespace tessera::dpm
