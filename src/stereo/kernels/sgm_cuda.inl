// SGM with two costs to a register. A group of neighbouring threads takes a line of a path, or a pixel, and each thread
// one or two chunks of 16 disparities. Register k of a chunk holds its disparities k and k + 8, so that the neighbours
// of both are in registers k - 1 and k + 1.

namespace tessera::stereo::cuda {

constexpr int block_threads = 128;
constexpr unsigned lanes = ~0U;
constexpr int chunk = Volumes::depth_step;
constexpr int registers = chunk / 2;
constexpr unsigned both_halves = 0x10001;
/// The cost of a disparity that does not exist: too great to win, and too small to overflow.
constexpr unsigned barred = 0x1000;

__device__ __forceinline__ void unpack(uint4 bytes, unsigned* costs) {
  const unsigned mixed[4] = {__byte_perm(bytes.x, bytes.z, 0x5410), __byte_perm(bytes.x, bytes.z, 0x7632),
                             __byte_perm(bytes.y, bytes.w, 0x5410), __byte_perm(bytes.y, bytes.w, 0x7632)};
#pragma unroll
  for (int k = 0; k < registers; ++k) costs[k] = __byte_perm(mixed[k / 2], 0, k % 2 == 0 ? 0x4240 : 0x4341);
}

/// The paths' costs are read by these kernels alone, so they stay in the order that is cheapest to pack.
__device__ __forceinline__ uint4 pack(const unsigned* costs) {
  return {__byte_perm(costs[0], costs[1], 0x6240), __byte_perm(costs[2], costs[3], 0x6240),
          __byte_perm(costs[4], costs[5], 0x6240), __byte_perm(costs[6], costs[7], 0x6240)};
}

/// Register k of what was packed.
__device__ __forceinline__ unsigned unpacked(uint4 bytes, int k) {
  const unsigned words[4] = {bytes.x, bytes.y, bytes.z, bytes.w};
  return __byte_perm(words[k / 2], 0, k % 2 == 0 ? 0x4240 : 0x4341);
}

/// `barred` in each half of register k whose disparity is past the last.
__device__ __forceinline__ unsigned padding(int first, int k, int disparities) {
  const int low = first + k / registers * chunk + k % registers;
  return (low < disparities ? 0 : barred) | (low + registers < disparities ? 0 : barred << 16);
}

/// P1, and what P2 exceeds it by, in both halves. A path that starts afresh has zeros, and so may jump for nothing.
__device__ __forceinline__ uint2 spread(Penalties penalty) {
  return {penalty.by_one * both_halves, (penalty.by_more - penalty.by_one) * both_halves};
}

/// Takes a line one pixel on. The whole warp calls it.
template <int held, bool is_padded>
__device__ __forceinline__ void advance(unsigned (&along)[held], unsigned& minimum, const unsigned (&costs)[held],
                                        uint2 penalties, int member, int group, int disparities) {
  unsigned below = __shfl_up_sync(lanes, along[held - 1], 1, group);
  unsigned above = __shfl_down_sync(lanes, along[0], 1, group);
  if (member == 0) below = barred * both_halves;
  if (member == group - 1) above = barred * both_halves;
  const unsigned jump = minimum + penalties.y;
  unsigned next[held];
#pragma unroll
  for (int k = 0; k < held; ++k) {
    const int start = k - k % registers;
    const int end = start + registers - 1;
    const unsigned lower = k > start ? along[k - 1] : __byte_perm(k > 0 ? along[k - 1] : below, along[end], 0x5432);
    const unsigned upper =
        k < end ? along[k + 1] : __byte_perm(along[start], k + 1 < held ? along[k + 1] : above, 0x5432);
    next[k] = costs[k] + __viaddmin_u16x2(__vimin3_u16x2(lower, upper, jump), penalties.x, along[k]) - minimum;
    if (is_padded) next[k] |= padding(member * 2 * held, k, disparities);
  }
  minimum = __vminu2(next[0], next[1]);
#pragma unroll
  for (int k = 2; k < held; k += 2) minimum = __vimin3_u16x2(minimum, next[k], next[k + 1]);
  minimum = __vminu2(minimum, __byte_perm(minimum, 0, 0x1032));
  for (int apart = group / 2; apart > 0; apart /= 2) minimum = min(minimum, __shfl_xor_sync(lanes, minimum, apart));
#pragma unroll
  for (int k = 0; k < held; ++k) along[k] = next[k];
}

/// Stores the winner of a pixel's sums at `index`, unless that is negative. The whole warp calls it. The sums of the
/// padding are barred, and `shared_sums` is the thread's own part of an array.
template <int held>
__device__ __forceinline__ void choose(const unsigned (&sums)[held], uint4* shared_sums, int member, int group,
                                       int disparities, bool subpixel, const Winners& winners, Index index) {
  unsigned key = UINT32_MAX;
#pragma unroll
  for (int k = 0; k < held; ++k) {
    if (k % 4 == 0) shared_sums[k / 4] = {sums[k], sums[k + 1], sums[k + 2], sums[k + 3]};
    const unsigned low = k / registers * chunk + k % registers;
    key = __vimin3_u32(key, __byte_perm(low, sums[k], 0x5410), __byte_perm(low + registers, sums[k], 0x7610));
  }
  key += member * 2 * held;
  for (int apart = group / 2; apart > 0; apart /= 2) key = min(key, __shfl_xor_sync(lanes, key, apart));
  __syncwarp(lanes);
  if (index < 0 || member != 0) return;

  const int winner = key & 0xFFFF;
  int level = winner * levels_per_pixel;
  if (subpixel && winner > 0 && winner + 1 < disparities) {
    const auto* all = reinterpret_cast<const std::uint16_t*>(shared_sums);
    const auto sum_at = [&](unsigned d) { return all[d / chunk * chunk + d % registers * 2 + d % chunk / registers]; };
    level += subpixel_offset(sum_at(winner - 1), key >> 16, sum_at(winner + 1));
  }
  winners.levels[index] = static_cast<Level>(level);
  winners.costs[index] = key >> 16;
}

/// Stores the costs along the first so many `lines`.
template <int chunks, bool is_padded>
__global__ void __launch_bounds__(block_threads)
    follow_paths(Pairs pairs, int disparities, const Penalties* penalties, Volumes volumes, int lines, int group) {
  constexpr int held = chunks * registers;
  constexpr int steps_ahead = 4 / chunks;
  const int thread = blockIdx.x * block_threads + threadIdx.x;
  const int member = thread % group;
  const int first = member * chunks * chunk;
  auto line = PathLine::at(thread / group, volumes);
  const std::uint8_t* image = pairs.image(blockIdx.y, 0);
  const std::uint8_t* costs = volumes.costs(blockIdx.y, 0, 0) + first;
  std::uint8_t* stored = volumes.costs(blockIdx.y, 0, 0) + first + volumes.offset_of(line.path);

  unsigned along[held] = {};
  unsigned minimum = 0;
  int grey_before = 0;
  bool continues = false;
  // A warp stays together until its longest line ends.
  for (int remaining = thread / group < lines ? line.steps : 0; __any_sync(lanes, remaining > 0);
       remaining -= steps_ahead) {
    uint4 loaded[steps_ahead][chunks] = {};
    int pixels[steps_ahead];
    int greys[steps_ahead] = {};
    bool continued[steps_ahead];
#pragma unroll
    for (int step = 0; step < steps_ahead; ++step) {
      pixels[step] = line.y * volumes.columns + line.x;
      continued[step] = continues;
      continues = line.advance(volumes.columns);
      if (step >= remaining) continue;
      greys[step] = __ldg(image + pixels[step]);
#pragma unroll
      for (int c = 0; c < chunks; ++c) {
        if (is_padded && first + c * chunk >= disparities) continue;
        loaded[step][c] = __ldg(reinterpret_cast<const uint4*>(costs + Index{pixels[step]} * volumes.depth) + c);
      }
    }
#pragma unroll
    for (int step = 0; step < steps_ahead; ++step) {
      const uint2 penalty = continued[step] ? spread(penalties[distance_between(greys[step], grey_before)]) : uint2{};
      grey_before = greys[step];
      unsigned own[held];
#pragma unroll
      for (int c = 0; c < chunks; ++c) unpack(loaded[step][c], own + c * registers);
      advance<held, is_padded>(along, minimum, own, penalty, member, group, disparities);
#pragma unroll
      for (int c = 0; c < chunks; ++c) {
        if (step >= remaining || (is_padded && first + c * chunk >= disparities)) continue;
        __stcs(reinterpret_cast<uint4*>(stored + Index{pixels[step]} * volumes.depth) + c, pack(along + c * registers));
      }
    }
  }
}

template <int chunks, int paths>
__global__ void __launch_bounds__(block_threads)
    choose_paths(Index frame_pixels, int disparities, Volumes volumes, int group, bool subpixel, Winners winners) {
  __shared__ uint4 shared_sums[block_threads * chunks][2];
  const int thread = blockIdx.x * block_threads + threadIdx.x;
  const int pixel = thread / group;
  const bool exists = pixel < (volumes.strip.end - volumes.strip.first) * volumes.columns;
  const int member = thread % group;
  const std::uint8_t* costs = volumes.costs(blockIdx.y, volumes.strip.first, pixel);

  unsigned sums[chunks * registers];
#pragma unroll
  for (int c = 0; c < chunks; ++c) {
    const int first = (member * chunks + c) * chunk;
#pragma unroll
    for (int k = 0; k < registers; ++k) sums[c * registers + k] = padding(first, k, disparities);
    if (!exists || first >= disparities) continue;
#pragma unroll
    for (int path = 0; path < paths; ++path) {
      const uint4 bytes = __ldcs(reinterpret_cast<const uint4*>(costs + first + volumes.offset_of(path)));
#pragma unroll
      for (int k = 0; k < registers; ++k) sums[c * registers + k] += unpacked(bytes, k);
    }
  }
  choose(sums, shared_sums[threadIdx.x * chunks], member, group, disparities, subpixel, winners,
         exists ? blockIdx.y * frame_pixels + volumes.strip.first * volumes.columns + pixel : -1);
}

}  // namespace tessera::stereo::cuda
