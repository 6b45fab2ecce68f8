// Part of responses.cpp in a CUDA build: exact responses, only where a listed hypothesis reads them.
//
// For parts, the unit is a column of `strip_rows` positions, for a group of eight filters, which are usually the parts
// of one component. The columns that a group needs are listed, wherever they lie, and a warp takes sixteen of them as
// the rows of its products. Each response is the same chain of products as in a whole tile, and so equal to the bit.

#include <optional>

namespace tessera::dpm::tensor {

constexpr int columns_in_tile = gpu_tile.side * gpu_tile.side / strip_rows;
static_assert(columns_in_tile == 32, "a tile's columns are the bits of a word");
constexpr int warp_columns = 16;
constexpr int lanes_in_cell = 4;
constexpr int part_rows = gathered_part.rows;
constexpr int part_columns = gathered_part.columns;
/// Their registers leave room for one such block on a multiprocessor.
constexpr int batch_warps = 8;

struct Column {
  int level;
  std::uint16_t strip;  ///< its place in the sheet
  std::uint16_t x;
};

/// The arrays in a workspace. Groups count from the first gathered bank, and tiles from its first.
struct Batches {
  Batches(std::byte* workspace, Index cells, Index tiles, Index banks)
      : cells(cells),
        halves(reinterpret_cast<uint4*>(workspace)),
        columns(reinterpret_cast<Column*>(halves + 2 * (cells + 1) * lanes_in_cell)),
        marks(reinterpret_cast<unsigned*>(columns + tiles * filter_groups * columns_in_tile)),
        counts(marks + tiles * filter_groups),
        end(counts + banks * filter_groups) {}

  static Index bytes(Index cells, Index tiles, Index banks) {
    return bytes_of<uint4>(2 * (cells + 1) * lanes_in_cell) +
           bytes_of<Column>(tiles * filter_groups * columns_in_tile) +
           bytes_of<unsigned>((tiles + banks) * filter_groups);
  }

  Index cells;
  uint4* halves;     ///< (value or remainder, cell, lane); the last cell is one of padding
  Column* columns;   ///< each bank has room for all of its groups' columns
  unsigned* marks;   ///< (tile, group), with a bit for each column
  unsigned* counts;  ///< of each group's columns
  unsigned* end;
  int first_bank = 0;
  int groups = 0;
  Index first_tile = 0;

  [[nodiscard]] __device__ const uint4* halves_for(int pass) const {
    return halves + (pass == feature_remainders ? (cells + 1) * lanes_in_cell : 0) + threadIdx.x % lanes_in_cell;
  }

  [[nodiscard]] __device__ Column* list(const TableViews& tables, int bank, int group) const {
    const Index first = tables.sheet(bank, 0).first_tile;
    const Index tiles = tables.sheet(bank + 1, 0).first_tile - first;
    return columns + ((first - first_tile) * filter_groups + group * tiles) * columns_in_tile;
  }
};

/// A lane's word has its features for both steps of a cell, in the order in which `mma` takes them.
__global__ void split_features(const float* features, Batches batches) {
  const Index word = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Index cell = word / lanes_in_cell;
  if (cell > batches.cells) return;
  unsigned halves[2][4];
  for (int i = 0; i < 4; ++i) {
    const int first = i * 8 + static_cast<int>(word % lanes_in_cell) * 2;
    const float2 pair = cell < batches.cells ? *reinterpret_cast<const float2*>(features + cell * cell_features + first)
                                             : float2{0, first + 1 == truncation_feature ? 1.0F : 0.0F};
    for (int kind = 0; kind < 2; ++kind)
      halves[kind][i] = two_halves(pair.x * feature_scale, pair.y * feature_scale, kind == 1);
  }
  for (int kind = 0; kind < 2; ++kind)
    batches.halves[kind * (batches.cells + 1) * lanes_in_cell + word] = {halves[kind][0], halves[kind][1],
                                                                         halves[kind][2], halves[kind][3]};
}

/// Eight threads share the terms of a strip of survivors.
__global__ void mark_columns(TableViews tables, const SurvivingStrip* strips, const Index* count, Batches batches) {
  constexpr int side = gpu_tile.side;
  for (Index item = Index{blockIdx.x} * blockDim.x + threadIdx.x; item < 8 * *count;
       item += Index{gridDim.x} * blockDim.x) {
    const auto strip = strips[item / 8];
    const auto& rule = tables.rules[strip.rule];
    for (int index = static_cast<int>(item % 8) + 1; index < rule.terms; index += 8) {
      const auto& term = tables.terms[rule.first_term + index];
      const auto map = tables.map(rule, term, strip.level);
      const int radius = term.moves ? max_displacement : 0;
      const int x = anchored(strip.x, term.anchor.x, term.anchor.octaves);
      const int left = map.x.index(x - radius);
      const int right = map.x.index(x + radius);
      const int top = map.y.index(anchored(strip.first_y, term.anchor.y, term.anchor.octaves) - radius);
      const int bottom = map.y.index(anchored(strip.last_y, term.anchor.y, term.anchor.octaves) + radius);
      // They reach into the next tile at most.
      const unsigned bits = ((2U << (right - left)) - 1) << left % side;
      for (int row = top / strip_rows; row <= bottom / strip_rows; ++row) {
        const Index tile = map.first_tile - batches.first_tile + Index{row / 2} * (map.pitch / side) + left / side;
        unsigned* marks = batches.marks + tile * filter_groups + term.plane.index / gathered_planes;
        atomicOr(marks, (bits & 0xFFFF) << row % 2 * side);
        if (bits >> side != 0) atomicOr(marks + filter_groups, bits >> side << row % 2 * side);
      }
    }
  }
}

/// A thread for each word of marks.
__global__ void list_columns(TableViews tables, Index words, Batches batches) {
  constexpr int side = gpu_tile.side;
  const Index word = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  unsigned bits = word < words ? batches.marks[word] : 0;
  if (bits == 0) return;
  const Index tile = batches.first_tile + word / filter_groups;
  const int found = entry_of(tile, tables.sheets, &Sheet::first_tile);
  const int bank = found / tables.level_count;
  const auto group = static_cast<int>(word % filter_groups);
  const auto within = static_cast<int>(tile - tables.sheets[found].first_tile);
  const int across = tables.sheets[found].pitch / side;
  Column* next = batches.list(tables, bank, group) +
                 atomicAdd(batches.counts + (bank - batches.first_bank) * filter_groups + group, __popc(bits));
  for (; bits != 0; bits &= bits - 1) {
    const int bit = __ffs(bits) - 1;
    *next++ = {found % tables.level_count, static_cast<std::uint16_t>(within / across * 2 + bit / side),
               static_cast<std::uint16_t>(within % across * side + bit % side)};
  }
}

/// The cells under one column's filters.
struct ColumnCells {
  int corner;
  int pitch;
  unsigned real_rows;  ///< a bit for each that is no padding
  unsigned real_columns;

  __device__ ColumnCells(const TableViews& tables, int bank, const Column& column) {
    const auto& level = tables.levels[column.level];
    const auto& sheet = tables.sheet(bank, column.level);
    const int y = sheet.top + column.strip * strip_rows;
    const int x = sheet.left + column.x;
    const auto real = [](int first, int length) {
      return ((1U << clamped(length - first, 0, 16)) - 1) & ~((1U << clamped(-first, 0, 16)) - 1);
    };
    corner = static_cast<int>(level.first_cell) + y * level.columns + x;
    pitch = level.columns;
    real_rows = real(y, level.rows);
    real_columns = real(x, level.columns);
  }

  [[nodiscard]] __device__ __forceinline__ int at(int row, int column, int padding) const {
    return (real_rows >> row & real_columns >> column & 1) != 0 ? corner + row * pitch + column : padding;
  }
};

/// Goes down the rows of cells, each of which serves all the responses that it lies under. All weights stay in
/// registers, and a row is loaded while the one before is multiplied.
__device__ __forceinline__ void correlate_columns(float (&sums)[strip_rows][4], const ColumnCells (&own)[2],
                                                  const uint4* halves, int padding, const uint4* words) {
  constexpr int rows = strip_rows + part_rows - 1;
  uint4 weights[part_rows][part_columns];
  uint4 cells[part_columns][2];
  const unsigned opaque_zero = blockIdx.y;
  const auto load = [&](int row, int u) {
    for (int i = 0; i < 2; ++i) cells[u][i] = __ldg(halves + Index{own[i].at(row, u, padding)} * lanes_in_cell);
    if (row < part_rows) weights[row][u] = words[(row * part_columns + u) * warp];
  };
#pragma unroll
  for (int u = 0; u < part_columns; ++u) load(0, u);
#pragma unroll
  for (int row = 0; row < rows; ++row) {
#pragma unroll
    for (int u = 0; u < part_columns; ++u) {
      unsigned steps[steps_in_cell][4] = {{cells[u][0].x, cells[u][1].x, cells[u][0].y, cells[u][1].y},
                                          {cells[u][0].z, cells[u][1].z, cells[u][0].w, cells[u][1].w}};
      // A product needs these in neighbouring registers. A plain copy, the assembler would repeat for every product.
      for (auto& words : steps) {
        for (auto& word : words) word ^= opaque_zero;
      }
      if (row + 1 < rows) load(row + 1, u);
#pragma unroll
      for (int step = 0; step < steps_in_cell; ++step) {
#pragma unroll
        for (int v = 0; v < part_rows; ++v) {
          if (row < v || row - v >= strip_rows) continue;
          const auto& word = weights[v][u];
          multiply_add(sums[row - v], steps[step], step == 0 ? word.x : word.z, step == 0 ? word.y : word.w);
        }
      }
    }
  }
}

/// The first of a group's weights in `packed`, for the lane that would hold them. Those of each later step follow by
/// `2 * words_in_step`.
__device__ __forceinline__ const uint2* group_weights(const uint4* packed, const Bank& bank, bool remainders, int group,
                                                      int lane) {
  return reinterpret_cast<const uint2*>(packed + first_word(bank) + (remainders ? words_of(bank.size) : 0) +
                                        group / 2 * warp + lane) +
         group % 2;
}

/// A warp's batch, from column `first` of the `count` of a group. `weights` are (value or remainder, cell, lane).
__device__ __forceinline__ void respond_in_batch(const TableViews& tables, const Batches& batches, int index, int group,
                                                 const uint4* weights, int first, int count) {
  const int lane = threadIdx.x % warp;
  // The last batch is filled up with its last column.
  const auto column = [&](int i) {
    return batches.list(tables, index, group)[min(first + lane / 4 + 8 * i, count - 1)];
  };
  ColumnCells own[2] = {{tables, index, column(0)}, {tables, index, column(1)}};
  float sums[strip_rows][4] = {};
#pragma unroll 1
  for (int pass = feature_remainders; pass <= both_values; ++pass) {
    // Hides from the compiler that each pass has the same addresses, which it would keep in more registers than exist.
    for (auto& cells : own) asm volatile("" : "+r"(cells.corner), "+r"(cells.real_rows));
    correlate_columns(sums, own, batches.halves_for(pass), static_cast<int>(batches.cells),
                      weights + (pass == weight_remainders ? part_rows * part_columns * warp : 0) + lane);
  }

  const auto& bank = tables.banks[index];
  const float unscale = 1 / (feature_scale * weight_scale(bank));
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int plane = group * gathered_planes + lane % 4 * 2 + i % 2;
    if (plane >= bank.planes) continue;
    const auto [level, strip, x] = column(i / 2);
    const auto& sheet = tables.sheet(index, level);
    float* top = tables.scores.data() + sheet.first_score + plane * sheet.plane_size +
                 Index{strip} * strip_rows * sheet.pitch + x;
    const int pitch = sheet.pitch;
#pragma unroll
    for (int row = 0; row < strip_rows; ++row) top[row * pitch] = sums[row][i] * unscale;
  }
}

/// Each block takes an equal run of all groups' batches, and so seldom changes the weights in its shared memory.
__global__ void __launch_bounds__(batch_warps* warp, 1)
    respond_in_columns(TableViews tables, const uint4* packed, Batches batches) {
  constexpr int words = part_rows * part_columns * warp;
  constexpr int round_columns = batch_warps * warp_columns;
  __shared__ uint4 weights[2 * words];
  // In a round, each warp of a block takes a batch.
  const auto rounds_of = [&](int group) { return static_cast<int>(divide_up(batches.counts[group], round_columns)); };
  int rounds = 0;
#pragma unroll 8
  for (int group = 0; group < batches.groups; ++group) rounds += rounds_of(group);
  auto first = static_cast<int>(Index{rounds} * blockIdx.x / gridDim.x);
  auto end = static_cast<int>(Index{rounds} * (blockIdx.x + 1) / gridDim.x);
  for (int group = 0; end > 0; first -= rounds, end -= rounds, ++group) {
    rounds = rounds_of(group);
    if (max(first, 0) >= min(end, rounds)) continue;
    const int bank = batches.first_bank + group / filter_groups;
    __syncthreads();
    for (int i = threadIdx.x; i < 2 * words; i += batch_warps * warp) {
      const uint2* steps = group_weights(packed, tables.banks[bank], i >= words, group % filter_groups, i % warp) +
                           i % words / warp * steps_in_cell * 2 * words_in_step;
      weights[i] = {steps[0].x, steps[0].y, steps[2 * words_in_step].x, steps[2 * words_in_step].y};
    }
    __syncthreads();
    const int count = min(static_cast<int>(batches.counts[group]), end * round_columns);
    for (int column = max(first, 0) * round_columns + threadIdx.x / warp * warp_columns; column < count;
         column += round_columns)
      respond_in_batch(tables, batches, bank, group % filter_groups, weights, column, count);
  }
}

/// A root does not move, so only the survivors' own places are needed. A warp takes a strip of them, and
/// all columns of its products are the one root.
__global__ void __launch_bounds__(threads)
    respond_at_roots(TableViews tables, const uint4* packed, const SurvivingStrip* strips, const Index* count,
                     Batches batches) {
  const int lane = threadIdx.x % warp;
  for (Index item = (Index{blockIdx.x} * threads + threadIdx.x) / warp; item < *count;
       item += Index{gridDim.x} * threads / warp) {
    const auto strip = strips[item];
    const auto& rule = tables.rules[strip.rule];
    const auto& root = tables.terms[rule.first_term];
    const auto bank = tables.banks[root.plane.bank];
    const auto level = tables.levels[strip.level];
    const auto size = root.size;
    const int plane = root.plane.index;
    // Spare rows repeat the last, whose cells are loaded anyway.
    const int y = min(strip.first_y + lane / 4, strip.last_y);
    float sums[4] = {};
    for (int pass = feature_remainders; pass <= both_values; ++pass) {
      const uint4* halves = batches.halves_for(pass);
      const uint2* words = group_weights(packed, bank, pass == weight_remainders, plane / gathered_planes,
                                         plane % gathered_planes * 4 + lane % 4);
      for (int v = 0; v < size.rows; ++v, words += bank.size.columns * steps_in_cell * 2 * words_in_step) {
        const bool is_real = y + v >= 0 && y + v < level.rows;
        const int first = static_cast<int>(level.first_cell) + (y + v) * level.columns + strip.x;
#pragma unroll 4
        for (int u = 0; u < size.columns; ++u) {
          const int cell =
              is_real && strip.x + u >= 0 && strip.x + u < level.columns ? first + u : static_cast<int>(batches.cells);
          const uint4 cells = __ldg(halves + Index{cell} * lanes_in_cell);
          const uint2 low = __ldg(words + u * steps_in_cell * 2 * words_in_step);
          const uint2 high = __ldg(words + (u * steps_in_cell + 1) * 2 * words_in_step);
          multiply_add(sums, {cells.x, 0, cells.y, 0}, low.x, low.y);
          multiply_add(sums, {cells.z, 0, cells.w, 0}, high.x, high.y);
        }
      }
    }
    const auto map = tables.map(rule, root, strip.level);
    if (lane % 4 == 0)
      map.scores[map.row(y) + map.x.index(strip.x)] = sums[0] * (1 / (feature_scale * weight_scale(bank)));
  }
}

inline void prepare_gathering(const engine::Exec& exec, std::span<const float> features,
                              std::span<std::byte> workspace) {
  const Batches batches(workspace.data(), std::ssize(features) / cell_features, 0, 0);
  split_features<<<static_cast<unsigned>(divide_up((batches.cells + 1) * lanes_in_cell, threads)), threads, 0,
                   exec.cuda_stream()>>>(features.data(), batches);
  engine::detail::check_cuda(cudaGetLastError(), "dpm::split_features");
}

/// Marks the columns that the survivors read. Nothing if there are no responses.
inline std::optional<Batches> mark(const engine::Exec& exec, const Responses& job, std::span<const Sheet> sheets,
                                   const Survivors& survivors, std::span<std::byte> workspace) {
  const auto first_tile = [&](Index bank) { return sheets[bank * job.tables.level_count].first_tile; };
  const Index tiles = first_tile(job.end_bank) - first_tile(job.first_bank);
  if (tiles == 0) return std::nullopt;
  Batches batches(workspace.data(), std::ssize(job.features) / cell_features, tiles, job.end_bank - job.first_bank);
  batches.first_bank = job.first_bank;
  batches.groups = (job.end_bank - job.first_bank) * filter_groups;
  batches.first_tile = first_tile(job.first_bank);
  engine::detail::check_cuda(
      cudaMemsetAsync(batches.marks, 0, bytes_of<unsigned>(batches.end - batches.marks), exec.cuda_stream()),
      "cudaMemsetAsync");
  mark_columns<<<16 * exec.cuda_device_prop().multiProcessorCount, threads, 0, exec.cuda_stream()>>>(
      views_of(job.tables), survivors.strips.data(), survivors.count.data(), batches);
  return batches;
}

inline void gather_exactly(const engine::Exec& exec, const Responses& job, const Survivors& survivors,
                           const Batches& batches) {
  const auto tables = views_of(job.tables);
  auto* stream = exec.cuda_stream();
  const int processors = exec.cuda_device_prop().multiProcessorCount;
  const auto* packed = reinterpret_cast<const uint4*>(job.packed_weights.data());
  const Index words = batches.counts - batches.marks;
  list_columns<<<static_cast<unsigned>(divide_up(words, threads)), threads, 0, stream>>>(tables, words, batches);
  respond_in_columns<<<processors, batch_warps * warp, 0, stream>>>(tables, packed, batches);
  respond_at_roots<<<16 * processors, threads, 0, stream>>>(tables, packed, survivors.strips.data(),
                                                            survivors.count.data(), batches);
  engine::detail::check_cuda(cudaGetLastError(), "dpm::respond_in_columns");
}

}  // namespace tessera::dpm::tensor
