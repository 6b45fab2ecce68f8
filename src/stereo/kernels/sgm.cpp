#include "stereo/kernels/sgm.hpp"

#include "stereo/kernels/path_line.hpp"
#include "stereo/kernels/portable.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "stereo/kernels/costs_cuda.inl"
#include "stereo/kernels/sgm_cuda.inl"
#include "stereo/kernels/sweeps_cuda.inl"
#endif

namespace tessera::stereo {
namespace portable {

struct alignas(Volumes::depth_step) CostChunk {
  std::uint8_t costs[Volumes::depth_step];
};

View<std::uint8_t*> bytes_view(const Volumes& volumes, Index frames) {
  return View<std::uint8_t*>(volumes.bytes, volumes.place(frames, volumes.strip.top, 0));
}

/// `place` is that of a pixel's own cost at some disparity.
KOKKOS_FORCEINLINE_FUNCTION int sum_of_paths(const Volumes& volumes, const View<std::uint8_t*>& bytes, Index place) {
  int sum = 0;
  for (int path = 0; path < volumes.paths; ++path) sum += bytes(place + volumes.offset_of(path));
  return sum;
}

void find_costs(engine::Device& device, const Signatures& all, const Search& search, const Volumes& volumes) {
  const SignaturesView signatures(all);
  const View<CostChunk*> stored(reinterpret_cast<CostChunk*>(volumes.bytes),
                                bytes_view(volumes, all.frames).size() / Volumes::depth_step);
  const unsigned chunks = volumes.depth / Volumes::depth_step;
  const int weight = max_hamming_cost / bits_of(search.pattern);
  const unsigned reciprocal = window_reciprocal(search.window);
  for_each_pixel(
      device, "stereo::costs", all.frames, {volumes.rows(), Index{volumes.columns} * chunks},
      KOKKOS_LAMBDA(Pixel item) {
        const int centre_y = volumes.strip.top + item.y;
        const auto centre_x = static_cast<int>(item.x / chunks);
        const auto first = static_cast<int>(item.x % chunks * Volumes::depth_step);
        unsigned sums[Volumes::depth_step] = {};
        for (int dy = -search.radius(); dy <= search.radius(); ++dy) {
          const int y = clamped(centre_y + dy, signatures.rows);
          for (int dx = -search.radius(); dx <= search.radius(); ++dx) {
            const int x = clamped(centre_x + dx, signatures.columns);
            const int left_grey = signatures(item.frame, 0, 0, y, x) >> Signatures::word_bits;
            for (int k = 0; k < Volumes::depth_step; ++k) {
              const int right_x = clamped(x - search.first - first - k, signatures.columns);
              const int grey =
                  distance_between(left_grey, signatures(item.frame, 1, 0, y, right_x) >> Signatures::word_bits);
              sums[k] +=
                  weight * signatures.hamming(item.frame, y, x, right_x, search.clip) + min_of(grey, max_grey_cost);
            }
          }
        }
        CostChunk chunk;
        for (int k = 0; k < Volumes::depth_step; ++k) chunk.costs[k] = sums[k] * reciprocal >> 16;
        stored((volumes.place(item.frame, centre_y, centre_x) + first) / Volumes::depth_step) = chunk;
      });
}

void follow_paths(engine::Device& device, const Pairs& pairs, int disparities, const View<const Penalties*>& penalties,
                  const Volumes& volumes) {
  const PairsView greys(pairs);
  const auto bytes = bytes_view(volumes, pairs.frames);
  const int lines = PathLine::count(volumes);
  Kokkos::parallel_for(
      "stereo::paths", engine::Range(engine::exec_of(device), 0, pairs.frames * lines), KOKKOS_LAMBDA(Index item) {
        auto line = PathLine::at(static_cast<int>(item % lines), volumes);
        Index before = -1;
        int min_before = 0;
        int grey_before = 0;
        for (int step = 0; step < line.steps; ++step) {
          const Index costs = volumes.place(item / lines, line.y, line.x);
          const Index along = costs + volumes.offset_of(line.path);
          const int grey = greys(item / lines, 0, line.y, line.x);
          const auto [by_one, by_more] = penalties(distance_between(grey, grey_before));
          int minimum = UINT8_MAX;
          for (int d = 0; d < disparities; ++d) {
            int cheapest = min_before;
            if (before >= 0) {
              const int beside =
                  min_of(bytes(before + max_of(d - 1, 0)), bytes(before + min_of(d + 1, disparities - 1)));
              cheapest = min_of(min_of(bytes(before + d), beside + by_one), min_before + by_more);
            }
            bytes(along + d) = bytes(costs + d) + cheapest - min_before;
            minimum = min_of(minimum, bytes(along + d));
          }
          min_before = minimum;
          grey_before = grey;
          before = line.advance(volumes.columns) ? along : -1;
        }
      });
}

void choose_winners(engine::Device& device, const Pairs& pairs, int disparities, const Volumes& volumes, bool subpixel,
                    const Winners& chosen) {
  const auto bytes = bytes_view(volumes, pairs.frames);
  const WinnersView winners(chosen);
  for_each_pixel(
      device, "stereo::choose_paths", pairs.frames, {volumes.strip.end - volumes.strip.first, volumes.columns},
      KOKKOS_LAMBDA(Pixel pixel) {
        const int y = volumes.strip.first + pixel.y;
        const Index costs = volumes.place(pixel.frame, y, pixel.x);
        int best = INT32_MAX;
        int winner = 0;
        for (int d = 0; d < disparities; ++d) {
          const int sum = sum_of_paths(volumes, bytes, costs + d);
          if (sum < best) winner = d;
          best = min_of(best, sum);
        }
        int level = winner * levels_per_pixel;
        if (subpixel && winner > 0 && winner + 1 < disparities) {
          level += subpixel_offset(sum_of_paths(volumes, bytes, costs + winner - 1), best,
                                   sum_of_paths(volumes, bytes, costs + winner + 1));
        }
        const Index index = pixel.frame * pairs.size.pixels() + y * volumes.columns + pixel.x;
        winners.levels(index) = static_cast<Level>(level);
        winners.costs(index) = best;
      });
}

}  // namespace portable

void match_strip(engine::Device& device, const Pairs& pairs, const Signatures& signatures, const Search& search,
                 std::span<const Penalties> penalties, const Volumes& volumes, bool subpixel, const Winners& winners) {
#ifdef KOKKOS_ENABLE_CUDA
  const bool is_tuned = device.kernels() == engine::Kernels::tuned;
  {
    const engine::TwinRegion region(device, "stereo::costs");
    (is_tuned && search.window == 1 ? cuda::find_costs : portable::find_costs)(device, signatures, search, volumes);
  }
  const engine::TwinRegion region(device, "stereo::paths");
  if (is_tuned) return cuda::aggregate(device, pairs, search.count, penalties.data(), volumes, subpixel, winners);
#else
  portable::find_costs(device, signatures, search, volumes);
#endif
  portable::follow_paths(device, pairs, search.count, view_of(penalties), volumes);
  portable::choose_winners(device, pairs, search.count, volumes, subpixel, winners);
}

}  // namespace tessera::stereo
