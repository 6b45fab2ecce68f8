// Part of responses.cpp in a CUDA build: responses as matrix products on tensor cores. A tile's positions are the rows
// of one matrix, read in place from a patch of features, and a bank's filters are the columns of the other.
//
// A number is split into a half-precision value and the half-precision remainder. `fast` multiplies the values alone;
// `exact` adds both cross products, which leaves an error like that of single precision.

#include <cuda_fp16.h>

#include "engine/cuda_status.hpp"

namespace tessera::dpm::tensor {

constexpr int warp = 32;
constexpr int warp_rows = 4;
constexpr int threads = warp * gpu_tile.side / warp_rows;
/// One product takes 16 positions, 16 features and 8 filters.
constexpr int steps_in_cell = cell_features / 16;
constexpr int filter_groups = gpu_tile.max_planes / 8;
/// A lane loads its part of two groups at once.
constexpr int words_in_step = filter_groups / 2 * warp;
/// The spare 16 bytes put eight neighbouring cells on different banks.
constexpr int cell_bytes = cell_features * sizeof(__half) + 16;
/// Both factors are scaled by powers of two, so that their remainders are not subnormal.
constexpr float feature_scale = 4096;

TESSERA_PORTABLE float weight_scale(const Bank& bank) {
  return ldexpf(1, 12 - ilogbf(fmaxf(bank.largest_weight, 1e-20F)));
}

TESSERA_PORTABLE Index words_of(Extent size) { return Index{size.cells()} * steps_in_cell * words_in_step; }

inline std::size_t patch_bytes(Extent size) {
  return std::size_t{cell_bytes} * (gpu_tile.side + size.rows - 1) * (gpu_tile.side + size.columns - 1);
}

inline bool fits(const engine::Exec& exec, Extent size) {
  return patch_bytes(size) <= exec.cuda_device_prop().sharedMemPerBlockOptin;
}

/// Each bank has its values, then its remainders, and then its values again as (group, cell, lane).
constexpr int packings = 3;
TESSERA_PORTABLE Index first_word(const Bank& bank) {
  return packings * bank.first_cell * steps_in_cell * words_in_step;
}

/// The kernel reads one step ahead.
inline Index packed_bytes(std::span<const Bank> banks) {
  return bytes_of<uint4>(first_word(banks.back()) + packings * words_of(banks.back().size) + words_in_step);
}

/// Tensor cores round their sums toward zero, so the small products go first.
enum { feature_remainders, weight_remainders, both_values };

TESSERA_PORTABLE int first_pass(Precision precision) {
  return precision == Precision::exact ? feature_remainders : both_values;
}

__device__ __forceinline__ unsigned two_halves(float low, float high, bool remainders) {
  __half2 pair = __floats2half2_rn(low, high);
  if (remainders) pair = __floats2half2_rn(low - __low2float(pair), high - __high2float(pair));
  return *reinterpret_cast<unsigned*>(&pair);
}

/// In the order in which lanes hold the second matrix of `mma.m16n8k16`.
__global__ void pack_bank(Bank bank, const float* weights, uint4* packed) {
  const int step = blockIdx.x;
  const bool remainders = blockIdx.y == 1;
  const int lane = threadIdx.x % warp;
  const float scale = weight_scale(bank);
  unsigned word[4] = {};
  for (int i = 0; i < 4; ++i) {
    const int plane = (threadIdx.x / warp * 2 + i / 2) * 8 + lane / 4;
    if (plane >= bank.planes) continue;
    const float* pair = weights + bank.first_weight + Index{plane} * bank.size.cells() * cell_features + step * 16 +
                        i % 2 * 8 + lane % 4 * 2;
    word[i] = two_halves(pair[0] * scale, pair[1] * scale, remainders);
  }
  packed[(blockIdx.y * gridDim.x + step) * words_in_step + threadIdx.x] = {word[0], word[1], word[2], word[3]};
  for (int i = 0; i < 2 && !remainders; ++i) {
    const int cell = (threadIdx.x / warp * 2 + i) * bank.size.cells() + step / steps_in_cell;
    auto* steps = reinterpret_cast<uint2*>(packed + 2 * words_of(bank.size) + cell * warp + lane);
    steps[step % steps_in_cell] = {word[2 * i], word[2 * i + 1]};
  }
}

inline void pack(const engine::Exec& exec, std::span<const Bank> banks, const float* weights, void* packed) {
  for (Index bank = 0; bank < std::ssize(banks); ++bank) {
    const dim3 blocks(banks[bank].size.cells() * steps_in_cell, 2);
    pack_bank<<<blocks, words_in_step, 0, exec.cuda_stream()>>>(banks[bank], weights,
                                                                static_cast<uint4*>(packed) + first_word(banks[bank]));
  }
  engine::detail::check_cuda(cudaGetLastError(), "dpm::pack_bank");
}

/// `corner` is the level's cell that the patch starts at.
__device__ __forceinline__ void stage_patch(char* patch, Extent size, const float* features, const Level& level,
                                            Extent corner, bool remainders) {
  constexpr int lanes_in_cell = cell_features / 8;
  const int part = threadIdx.x % lanes_in_cell;
#pragma unroll 4
  for (int cell = threadIdx.x / lanes_in_cell; cell < size.cells(); cell += threads / lanes_in_cell) {
    const int y = corner.rows + cell / size.columns;
    const int x = corner.columns + cell % size.columns;
    float4 low{};
    float4 high{0, 0, 0, part == lanes_in_cell - 1 ? 1.0F : 0.0F};
    if (y >= 0 && x >= 0 && y < level.rows && x < level.columns) {
      const auto* from =
          reinterpret_cast<const float4*>(features + (level.first_cell + Index{y} * level.columns + x) * cell_features);
      low = __ldg(from + 2 * part);
      high = __ldg(from + 2 * part + 1);
    }
    const auto halves = [&](float a, float b) { return two_halves(a * feature_scale, b * feature_scale, remainders); };
    *reinterpret_cast<uint4*>(patch + cell * cell_bytes + part * sizeof(uint4)) = {
        halves(low.x, low.y), halves(low.z, low.w), halves(high.x, high.y), halves(high.z, high.w)};
  }
}

using Sums = float[warp_rows][filter_groups][4];

__device__ __forceinline__ void multiply_add([[maybe_unused]] float (&sums)[4],
                                             [[maybe_unused]] const unsigned (&cells)[4], [[maybe_unused]] unsigned low,
                                             [[maybe_unused]] unsigned high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(cells[0]), "r"(cells[1]), "r"(cells[2]), "r"(cells[3]), "r"(low), "r"(high));
#else
  __trap();
#endif
}

/// Half of the features of 16 cells in shared memory, as the first matrix of a product.
__device__ __forceinline__ void load_cells([[maybe_unused]] unsigned (&cells)[4], [[maybe_unused]] unsigned address) {
#if __CUDA_ARCH__ >= 800
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(cells[0]), "=r"(cells[1]), "=r"(cells[2]), "=r"(cells[3])
               : "r"(address));
#endif
}

/// Adds a warp's products. `address` is of the lane's cell in shared memory, and `words` of its first weights.
template <int pairs>
__device__ __forceinline__ void correlate(Sums& sums, unsigned address, int row_bytes, Extent size,
                                          const uint4* words) {
  uint4 next[pairs];
  for (int pair = 0; pair < pairs; ++pair) next[pair] = __ldg(words + pair * warp);
  for (int v = 0; v < size.rows; ++v, address += row_bytes) {
    for (int u = 0; u < size.columns; ++u) {
#pragma unroll
      for (int step = 0; step < steps_in_cell; ++step) {
        words += words_in_step;
        uint4 weights[pairs];
#pragma unroll
        for (int pair = 0; pair < pairs; ++pair) {
          weights[pair] = next[pair];
          next[pair] = __ldg(words + pair * warp);
        }
#pragma unroll
        for (int row = 0; row < warp_rows; ++row) {
          unsigned cells[4] = {};
          load_cells(cells, address + row * row_bytes + u * cell_bytes + step * 32);
#pragma unroll
          for (int pair = 0; pair < pairs; ++pair) {
            multiply_add(sums[row][2 * pair], cells, weights[pair].x, weights[pair].y);
            multiply_add(sums[row][2 * pair + 1], cells, weights[pair].z, weights[pair].w);
          }
        }
      }
    }
  }
}

/// A block for each tile.
__global__ void __launch_bounds__(threads, 3) respond(TableViews tables, const float* features, const int* tile_marks,
                                                      Precision precision, const uint4* packed, Index first_tile) {
  extern __shared__ uint4 patch[];
  const Index tile = first_tile + blockIdx.x;
  if (tile_marks != nullptr && tile_marks[tile] == 0) return;
  const int found = entry_of(tile, tables.sheets, &Sheet::first_tile);
  const auto& sheet = tables.sheets[found];
  const auto& bank = tables.banks[found / tables.level_count];
  const auto size = bank.size;
  const int tiles_across = sheet.pitch / gpu_tile.side;
  const int top = static_cast<int>(tile - sheet.first_tile) / tiles_across * gpu_tile.side;
  const int left = static_cast<int>(tile - sheet.first_tile) % tiles_across * gpu_tile.side;
  const int lane = threadIdx.x % warp;
  const int own_top = threadIdx.x / warp * warp_rows;
  const bool has_rows = top + own_top < sheet.rows;
  const Extent patch_size{min(gpu_tile.side, static_cast<int>(round_up(sheet.rows - top, warp_rows))) + size.rows - 1,
                          gpu_tile.side + size.columns - 1};
  const unsigned address =
      __cvta_generic_to_shared(patch) + (own_top * patch_size.columns + lane % 16) * cell_bytes + lane / 16 * 16;
  const uint4* values = packed + first_word(bank) + lane;

  Sums sums = {};
  for (int pass = first_pass(precision); pass <= both_values; ++pass) {
    if (pass == first_pass(precision) || pass == weight_remainders) {
      __syncthreads();
      stage_patch(reinterpret_cast<char*>(patch), patch_size, features, tables.levels[found % tables.level_count],
                  {sheet.top + top, sheet.left + left}, pass == feature_remainders);
      __syncthreads();
    }
    if (!has_rows) continue;
    const int row_bytes = patch_size.columns * cell_bytes;
    const uint4* words = values + (pass == weight_remainders ? words_of(size) : 0);
    // Pairs of groups that a bank does not fill are left out.
    if (bank.planes > 32) {
      correlate<filter_groups / 2>(sums, address, row_bytes, size, words);
    } else if (bank.planes > 16) {
      correlate<2>(sums, address, row_bytes, size, words);
    } else {
      correlate<1>(sums, address, row_bytes, size, words);
    }
  }
  if (!has_rows) return;

  const float unscale = 1 / (feature_scale * weight_scale(bank));
  const int planes = bank.planes;
  const int pitch = sheet.pitch;
  const Index plane_size = sheet.plane_size;
  float* corner = tables.scores.data() + sheet.first_score + Index{top + own_top} * pitch + left + lane / 4;
#pragma unroll
  for (int group = 0; group < filter_groups; ++group) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int plane = group * 8 + lane % 4 * 2 + i % 2;
      if (plane >= planes) continue;
#pragma unroll
      for (int row = 0; row < warp_rows; ++row)
        corner[plane * plane_size + row * pitch + i / 2 * 8] = sums[row][group][i] * unscale;
    }
  }
}

/// The build decides, and not the card: a newer card runs the code of a build for an older one, which has no products.
inline bool is_used(const engine::Device& device) {
  static const bool has_products = [] {
    cudaFuncAttributes compiled{};
    engine::detail::check_cuda(cudaFuncGetAttributes(&compiled, respond), "cudaFuncGetAttributes");
    return compiled.ptxVersion >= 80;
  }();
  return device.kernels() == engine::Kernels::tuned && has_products;
}

inline void compute_responses(const engine::Exec& exec, const Responses& job, std::span<const Bank> banks,
                              Index first_tile, Index end_tile) {
  using engine::detail::check_cuda;
  std::size_t shared_bytes = 0;
  for (const auto& bank : banks) shared_bytes = std::max(shared_bytes, patch_bytes(bank.size));
  static const auto allowed = cudaFuncSetAttribute(respond, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                   static_cast<int>(exec.cuda_device_prop().sharedMemPerBlockOptin));
  check_cuda(allowed, "cudaFuncSetAttribute");
  respond<<<static_cast<unsigned>(end_tile - first_tile), threads, shared_bytes, exec.cuda_stream()>>>(
      views_of(job.tables), job.features.data(), job.tile_marks.data(), job.precision,
      reinterpret_cast<const uint4*>(job.packed_weights.data()), first_tile);
  check_cuda(cudaGetLastError(), "dpm::respond");
}

}  // namespace tessera::dpm::tensor
