// SGM's three downward paths at once, or its three upward ones, so that only their sum goes through the card's memory.
// A block takes a tile of some columns and rows. The diagonals' lines lie in shared memory, and pass from thread to
// thread. Those that enter the tile from a side are first followed up to it. Each launch takes both sweeps one tile
// further: they store their sums until they meet, and from there on complete each other's and choose the winners.

#include <bit>

#include "engine/cuda_status.hpp"

namespace tessera::stereo::cuda {

constexpr int sweep_threads = 256;
constexpr int sweep_blocks_per_multiprocessor = 3;
constexpr int min_sweep_group = 4;
constexpr int max_sweep_group = 16;
/// The sums take the planes of paths 2 and 3. Between launches, the lines wait in the planes after them.
constexpr int sums_path = 2;
constexpr int waiting_lines_path = 4;
constexpr int min_sweep_rows = 3;

__host__ __device__ constexpr int tile_rows_of(int group) { return group < max_sweep_group ? 16 : 8; }

/// What a launch does of one sweep.
struct Leg {
  int first_row;
  int rows;
  int number;  ///< of the legs before it
};

template <int group, bool is_padded>
__global__ void __launch_bounds__(sweep_threads, sweep_blocks_per_multiprocessor)
    sweep_tiles(Pairs pairs, int disparities, const Penalties* penalties, Volumes volumes, Leg down, Leg up,
                bool chooses, bool subpixel, Winners winners) {
  constexpr int tile_columns = sweep_threads / group;
  constexpr int tile_rows = tile_rows_of(group);
  constexpr int slots = (tile_columns + tile_rows) * group;
  constexpr int margin = tile_rows + 1;
  constexpr int grey_columns = tile_columns + 2 * margin;
  __shared__ uint4 lines[2][2][slots];
  __shared__ unsigned minima[2][slots];
  __shared__ uint4 shared_sums[sweep_threads][2];
  __shared__ uint2 penalties_by_step[256];
  __shared__ std::uint8_t greys[tile_rows + 1][grey_columns];

  const Leg leg = blockIdx.y == 0 ? down : up;
  if (leg.rows == 0) return;
  const int dy = blockIdx.y == 0 ? 1 : -1;
  const int columns = volumes.columns;
  const int left = blockIdx.x * tile_columns;
  const int column = threadIdx.x / group;
  const int member = threadIdx.x % group;
  const Index row_bytes = Index{columns} * volumes.depth;
  const auto exists = [&](int x) { return x >= 0 && x < columns && (!is_padded || member * chunk < disparities); };

  penalties_by_step[threadIdx.x] = spread(penalties[threadIdx.x]);
  for (int i = threadIdx.x; i < (tile_rows + 1) * grey_columns; i += sweep_threads) {
    const int y = clamped(leg.first_row + (i / grey_columns - 1) * dy, static_cast<int>(pairs.size.rows));
    greys[i / grey_columns][i % grey_columns] =
        __ldg(pairs.image(blockIdx.z, 0) + y * columns + clamped(left - margin + i % grey_columns, columns));
  }
  const auto penalties_at = [&](int step, int x, int dx) {
    return penalties_by_step[__usad(greys[step + 1][x - left + margin], greys[step][x - dx - left + margin], 0)];
  };
  // Outside the image all costs are zero, and a line enters it as if it started there.
  std::uint8_t* const first_costs = volumes.costs(blockIdx.z, leg.first_row, 0) + member * chunk;
  const auto costs_at = [&](int step, int x) { return first_costs + step * dy * row_bytes + x * volumes.depth; };
  const auto load_costs = [&](int step, int x) {
    return step < leg.rows && exists(x) ? __ldg(reinterpret_cast<const uint4*>(costs_at(step, x))) : uint4{};
  };
  // A waiting line's minimum is taken off. Other blocks still read what the last launch left.
  const auto waiting = [&](int leg_number, int dx, int x) {
    const int row = (blockIdx.y * 2 + leg_number % 2) * 3 + 1 + dx;
    return reinterpret_cast<uint4*>(volumes.costs(blockIdx.z, volumes.strip.top + row, x) +
                                    volumes.offset_of(waiting_lines_path)) +
           member;
  };
  const auto resume = [&](int dx, int x, unsigned(&along)[registers]) {
    const uint4 bytes = leg.number > 0 && exists(x) ? *waiting(leg.number, dx, x) : uint4{};
#pragma unroll
    for (int k = 0; k < registers; ++k)
      along[k] = unpacked(bytes, k) | (is_padded ? padding(member * chunk, k, disparities) : 0);
  };
  const auto suspend = [&](int dx, int x, unsigned(&along)[registers], unsigned minimum) {
#pragma unroll
    for (int k = 0; k < registers; ++k) along[k] -= minimum;
    if (exists(x)) *waiting(leg.number + 1, dx, x) = pack(along);
  };
  // A diagonal keeps its slot. `place` is its column in the first row, counted from the side that diagonals enter by.
  const auto slot_of = [&](int place) { return (place + tile_rows) * group + member; };
  const auto put = [&](int side, int slot, const unsigned(&along)[registers], unsigned minimum) {
    lines[side][0][slot] = {along[0], along[1], along[2], along[3]};
    lines[side][1][slot] = {along[4], along[5], along[6], along[7]};
    minima[side][slot] = minimum;
  };

  const int x = left + column;
  unsigned along[registers];
  unsigned costs[registers];
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    resume(1 - 2 * side, x - 1 + 2 * side, along);
    put(side, slot_of(side == 0 ? column : tile_columns - 1 - column), along, 0);
  }
  __syncthreads();
  if (column < 2 * tile_rows) {
    constexpr int steps_ahead = 4;
    const int side = column / tile_rows;
    const int dx = 1 - 2 * side;
    const int steps = column % tile_rows;
    const int start = side == 0 ? left - steps : left + tile_columns - 1 + steps;
    unsigned minimum = 0;
    resume(dx, start - dx, along);
    // A warp stays together until its longest line has arrived.
    for (int first = 0; first < min(leg.rows, steps | (32 / group - 1)); first += steps_ahead) {
      uint4 loaded[steps_ahead];
#pragma unroll
      for (int i = 0; i < steps_ahead; ++i) loaded[i] = load_costs(first + i, start + (first + i) * dx);
#pragma unroll
      for (int i = 0; i < steps_ahead; ++i) {
        unpack(loaded[i], costs);
        advance<registers, is_padded>(along, minimum, costs, penalties_at(first + i, start + (first + i) * dx, dx),
                                      member, group, disparities);
        if (first + i + 1 == steps) put(side, slot_of(-steps), along, minimum);
      }
    }
  }

  unsigned vertical[registers];
  unsigned vertical_minimum = 0;
  resume(0, x, vertical);
  uint4 next_costs = load_costs(0, x);
  for (int step = 0; step < leg.rows; ++step) {
    const int y = leg.first_row + step * dy;
    unpack(next_costs, costs);
    next_costs = load_costs(step + 1, x);
    const auto stored = [&](int path) { return reinterpret_cast<uint4*>(costs_at(step, x) + volumes.offset_of(path)); };
    uint4 others[4] = {};
#pragma unroll
    for (int path = 0; path < 4; ++path) {
      if (chooses && exists(x)) others[path] = __ldcs(stored(path));
    }
    advance<registers, is_padded>(vertical, vertical_minimum, costs, penalties_at(step, x, 0), member, group,
                                  disparities);
    __syncthreads();
    unsigned sums[registers];
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int slot = slot_of((side == 0 ? column : tile_columns - 1 - column) - step);
      const uint4 low = lines[side][0][slot];
      const uint4 high = lines[side][1][slot];
      unsigned diagonal[registers] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      unsigned minimum = minima[side][slot];
      advance<registers, is_padded>(diagonal, minimum, costs, penalties_at(step, x, 1 - 2 * side), member, group,
                                    disparities);
      put(side, slot, diagonal, minimum);
#pragma unroll
      for (int k = 0; k < registers; ++k) sums[k] = (side == 0 ? vertical[k] : sums[k]) + diagonal[k];
      if (step + 1 == leg.rows) suspend(1 - 2 * side, x, diagonal, minimum);
    }
    if (chooses) {
      const uint4 low = others[sums_path];
      const uint4 high = others[sums_path + 1];
      const unsigned opposite[registers] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
      for (int k = 0; k < registers; ++k) sums[k] += opposite[k] + unpacked(others[0], k) + unpacked(others[1], k);
      choose(sums, shared_sums[threadIdx.x], member, group, disparities, subpixel, winners,
             x < columns ? blockIdx.z * pairs.size.pixels() + y * columns + x : -1);
    } else if (y >= volumes.strip.first && y < volumes.strip.end && exists(x)) {
      __stcs(stored(sums_path), uint4{sums[0], sums[1], sums[2], sums[3]});
      __stcs(stored(sums_path + 1), uint4{sums[4], sums[5], sums[6], sums[7]});
    }
  }
  suspend(0, x, vertical, vertical_minimum);
}

/// Needs the costs along the rows.
template <int group>
void sweep(cudaStream_t stream, const Pairs& pairs, int disparities, const Penalties* penalties, const Volumes& volumes,
           bool subpixel, const Winners& winners) {
  const auto [top, first, end, bottom] = volumes.strip;
  const int middle = (first + end) / 2;
  const auto kernel = group * chunk > disparities ? sweep_tiles<group, true> : sweep_tiles<group, false>;
  const dim3 blocks(divide_up(volumes.columns, sweep_threads / group), 2, pairs.frames);
  Leg down{top, 0, 0};
  Leg up{bottom - 1, 0, 0};
  for (const bool chooses : {false, true}) {
    while (true) {
      down.rows = min_of(tile_rows_of(group), (chooses ? end : middle) - down.first_row);
      up.rows = min_of(tile_rows_of(group), up.first_row + 1 - (chooses ? first : middle));
      if (down.rows + up.rows == 0) break;
      kernel<<<blocks, sweep_threads, 0, stream>>>(pairs, disparities, penalties, volumes, down, up, chooses, subpixel,
                                                   winners);
      down = {down.first_row + down.rows, 0, down.number + min_of(1, down.rows)};
      up = {up.first_row - up.rows, 0, up.number + min_of(1, up.rows)};
    }
  }
}

template <int chunks>
void aggregate_chunks(cudaStream_t stream, const Pairs& pairs, int disparities, const Penalties* penalties,
                      const Volumes& volumes, bool subpixel, const Winners& winners) {
  const auto group = static_cast<int>(std::bit_ceil<unsigned>(divide_up(disparities, chunks * chunk)));
  const int rows = volumes.strip.end - volumes.strip.first;
  // A single small pair is sooner done with a launch that has a thread for every line.
  const bool fills_the_card = pairs.frames > 1 || volumes.columns * group >= 128 * sweep_threads;
  const bool sweeps = volumes.paths == 8 && group >= min_sweep_group && group <= max_sweep_group &&
                      volumes.rows() >= min_sweep_rows && fills_the_card;
  const int lines = sweeps ? 2 * rows : PathLine::count(volumes);
  const auto blocks_for = [&](Index groups) { return dim3(divide_up(groups * group, block_threads), pairs.frames); };
  const auto follow = group * chunks * chunk > disparities ? follow_paths<chunks, true> : follow_paths<chunks, false>;
  follow<<<blocks_for(lines), block_threads, 0, stream>>>(pairs, disparities, penalties, volumes, lines, group);
  if (sweeps) {
    const auto run = group == 4 ? sweep<4> : group == 8 ? sweep<8> : sweep<16>;
    run(stream, pairs, disparities, penalties, volumes, subpixel, winners);
  } else {
    const auto choose = volumes.paths == 8 ? choose_paths<chunks, 8> : choose_paths<chunks, 4>;
    choose<<<blocks_for(Index{rows} * volumes.columns), block_threads, 0, stream>>>(pairs.size.pixels(), disparities,
                                                                                    volumes, group, subpixel, winners);
  }
  engine::detail::check_cuda(cudaGetLastError(), "stereo::paths");
}

void aggregate(engine::Device& device, const Pairs& pairs, int disparities, const Penalties* penalties,
               const Volumes& volumes, bool subpixel, const Winners& winners) {
  const auto run = disparities > 32 * chunk ? aggregate_chunks<2> : aggregate_chunks<1>;
  run(engine::exec_of(device).cuda_stream(), pairs, disparities, penalties, volumes, subpixel, winners);
}

}  // namespace tessera::stereo::cuda
