// Part of responses.cpp in a CUDA build: parts in half precision, for the many survivors of a pre-filter.
//
// They read so many columns that gathering those from global memory takes as long as computing every tile. So the unit
// is the upper or lower half of a tile, for one group of filters, and its features come from shared memory. Each
// response is the same chain of products as in a whole tile.

namespace tessera::dpm::tensor {

constexpr int patch_side = gpu_tile.side + part_rows - 1;
static_assert(part_rows == part_columns);

/// One group's responses in half a tile, from the lane's cell in shared memory at `address`.
__device__ __forceinline__ void correlate_half_tile(float (&sums)[strip_rows][4], unsigned address,
                                                    const uint4 (&weights)[part_rows][part_columns]) {
#pragma unroll
  for (int row = 0; row < strip_rows + part_rows - 1; ++row) {
#pragma unroll
    for (int step = 0; step < part_columns * steps_in_cell; ++step) {
      const int u = step / steps_in_cell;
      const bool is_first = step % steps_in_cell == 0;
      unsigned cells[4] = {};
      load_cells(cells, address + (row * patch_side + u) * cell_bytes + (is_first ? 0 : 32));
#pragma unroll
      for (int v = 0; v < part_rows; ++v) {
        if (row < v || row - v >= strip_rows) continue;
        const auto& word = weights[v][u];
        multiply_add(sums[row - v], cells, is_first ? word.x : word.z, is_first ? word.y : word.w);
      }
    }
  }
}

/// A block stages one tile's features for 32 groups of any banks, and its warps take the marked groups in turn. The
/// first bank runs on every level that any does.
__global__ void __launch_bounds__(threads, 2)
    respond_in_half_tiles(TableViews tables, const float* features, const uint4* packed, Batches batches) {
  constexpr int side = gpu_tile.side;
  constexpr unsigned all_lanes = 0xFFFFFFFF;
  __shared__ uint4 staged[patch_side * patch_side * cell_bytes / sizeof(uint4)];
  __shared__ int turns;
  const Index tile = batches.first_tile + blockIdx.x;
  const int level = entry_of(tile, tables.sheets, &Sheet::first_tile) % tables.level_count;
  const auto& grid = tables.sheet(batches.first_bank, level);
  const auto within = static_cast<int>(tile - grid.first_tile);
  const int top = within / (grid.pitch / side) * side;
  const int left = within % (grid.pitch / side) * side;
  const int lane = threadIdx.x % warp;
  const int first_group = blockIdx.y * warp;

  unsigned own_marks = 0;
  if (const int group = first_group + lane; group < batches.groups) {
    const auto& sheet = tables.sheet(batches.first_bank + group / filter_groups, level);
    if (sheet.plane_size > 0)
      own_marks =
          batches.marks[(sheet.first_tile - batches.first_tile + within) * filter_groups + group % filter_groups];
  }
  const unsigned marked = __ballot_sync(all_lanes, own_marks != 0);
  if (marked == 0) return;
  stage_patch(reinterpret_cast<char*>(staged), {patch_side, patch_side}, features, tables.levels[level],
              {grid.top + top, grid.left + left}, false);
  if (threadIdx.x == 0) turns = 0;
  __syncthreads();

  const unsigned address = __cvta_generic_to_shared(staged) + lane % 16 * cell_bytes + lane / 16 * 16;
  while (true) {
    const int turn = __shfl_sync(all_lanes, lane == 0 ? atomicAdd(&turns, 1) : 0, 0);
    if (turn >= __popc(marked)) return;
    const bool is_its_turn = own_marks != 0 && __popc(marked & ((1U << lane) - 1)) == turn;
    const int owner = __ffs(__ballot_sync(all_lanes, is_its_turn)) - 1;
    const unsigned marks = __shfl_sync(all_lanes, own_marks, owner);
    const int index = batches.first_bank + (first_group + owner) / filter_groups;
    const int group = (first_group + owner) % filter_groups;
    const auto& bank = tables.banks[index];
    const auto& sheet = tables.sheet(index, level);

    constexpr int cells = part_rows * part_columns;
    const uint4* words = packed + first_word(bank) + 2 * words_of(bank.size) + group * cells * warp + lane;
    uint4 weights[part_rows][part_columns];
#pragma unroll
    for (int cell = 0; cell < cells; ++cell)
      weights[cell / part_columns][cell % part_columns] = __ldg(words + cell * warp);
    const float unscale = 1 / (feature_scale * weight_scale(bank));
    const int plane = group * gathered_planes + lane % 4 * 2;
    const int planes = bank.planes;
    const int pitch = sheet.pitch;
    const Index plane_size = sheet.plane_size;
    float* corner =
        tables.scores.data() + sheet.first_score + plane * plane_size + Index{top} * pitch + left + lane / 4;

#pragma unroll 1
    for (int half = 0; half < 2; ++half, corner += strip_rows * pitch) {
      const unsigned columns = marks >> half * side & 0xFFFF;
      if (columns == 0) continue;
      float sums[strip_rows][4] = {};
      correlate_half_tile(sums, address + half * strip_rows * patch_side * cell_bytes, weights);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (plane + i % 2 >= planes || (columns >> i / 2 * 8 & 0xFF) == 0) continue;
#pragma unroll
        for (int row = 0; row < strip_rows; ++row)
          corner[i % 2 * plane_size + row * pitch + i / 2 * 8] = sums[row][i] * unscale;
      }
    }
  }
}

inline void respond_where_marked(const engine::Exec& exec, const Responses& job, std::span<const Sheet> sheets,
                                 const Batches& batches) {
  const Index tiles = sheets[(job.first_bank + 1) * job.tables.level_count].first_tile - batches.first_tile;
  const dim3 blocks(static_cast<unsigned>(tiles), static_cast<unsigned>(divide_up(batches.groups, warp)));
  respond_in_half_tiles<<<blocks, threads, 0, exec.cuda_stream()>>>(
      views_of(job.tables), job.features.data(), reinterpret_cast<const uint4*>(job.packed_weights.data()), batches);
  engine::detail::check_cuda(cudaGetLastError(), "dpm::respond_in_half_tiles");
}

}  // namespace tessera::dpm::tensor
