#include "stereo/kernels/sgm.hpp"

#include "stereo/kernels/for_each_pixel.hpp"
#include "stereo/kernels/hamming.hpp"
#include "stereo/kernels/path_line.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "stereo/kernels/costs_cuda.inl"
#include "stereo/kernels/sgm_cuda.inl"
#endif

namespace tessera::stereo {
namespace portable {

struct alignas(Volumes::depth_step) CostChunk {
  std::uint8_t costs[Volumes::depth_step];
};

void find_costs(engine::Device& device, const Signatures& signatures, const Search& search, const Volumes& volumes) {
  const unsigned chunks = volumes.depth / Volumes::depth_step;
  const int weight = max_hamming_cost / bits_of(search.pattern);
  const unsigned reciprocal = window_reciprocal(search.window);
  for_each_pixel(
      device, "stereo::costs", signatures.frames, {volumes.rows(), Index{volumes.columns} * chunks},
      KOKKOS_LAMBDA(Pixel item) {
        const int centre_y = volumes.strip.top + item.y;
        const auto centre_x = static_cast<int>(item.x / chunks);
        const auto first = static_cast<int>(item.x % chunks * Volumes::depth_step);
        unsigned sums[Volumes::depth_step] = {};
        for (int dy = -search.radius(); dy <= search.radius(); ++dy) {
          const int y = clamped(centre_y + dy, signatures.rows);
          for (int dx = -search.radius(); dx <= search.radius(); ++dx) {
            const int x = clamped(centre_x + dx, signatures.columns);
            const std::uint32_t* left = signatures.row(item.frame, 0, y) + x;
            for (int k = 0; k < Volumes::depth_step; ++k) {
              const std::uint32_t* right =
                  signatures.row(item.frame, 1, y) + clamped(x - search.least - first - k, signatures.columns);
              const int grey = distance_between(*left >> Signatures::word_bits, *right >> Signatures::word_bits);
              sums[k] += weight * hamming(signatures, left, right, search.clip) + min_of(grey, max_grey_cost);
            }
          }
        }
        CostChunk chunk;
        for (int k = 0; k < Volumes::depth_step; ++k) chunk.costs[k] = sums[k] * reciprocal >> 16;
        *reinterpret_cast<CostChunk*>(volumes.costs(item.frame, centre_y, centre_x) + first) = chunk;
      });
}

void follow_paths(engine::Device& device, const Pairs& pairs, int disparities, const Penalties* penalties,
                  const Volumes& volumes) {
  const int lines = PathLine::count(volumes);
  Kokkos::parallel_for(
      "stereo::paths", engine::Range(engine::exec_of(device), 0, pairs.frames * lines), KOKKOS_LAMBDA(Index item) {
        auto line = PathLine::at(static_cast<int>(item % lines), volumes);
        const std::uint8_t* before = nullptr;
        int min_before = 0;
        int grey_before = 0;
        for (int step = 0; step < line.steps; ++step) {
          std::uint8_t* costs = volumes.costs(item / lines, line.y, line.x);
          std::uint8_t* along = costs + volumes.offset_of(line.path);
          const int grey = pairs.image(item / lines, 0)[line.y * volumes.columns + line.x];
          const auto [by_one, by_more] = penalties[distance_between(grey, grey_before)];
          int least = UINT8_MAX;
          for (int d = 0; d < disparities; ++d) {
            int cheapest = min_before;
            if (before != nullptr) {
              const int beside = min_of(before[max_of(d - 1, 0)], before[min_of(d + 1, disparities - 1)]);
              cheapest = min_of(min_of(before[d], beside + by_one), min_before + by_more);
            }
            along[d] = costs[d] + cheapest - min_before;
            least = min_of(least, along[d]);
          }
          min_before = least;
          grey_before = grey;
          before = line.advance(volumes.columns) ? along : nullptr;
        }
      });
}

void choose_winners(engine::Device& device, const Pairs& pairs, int disparities, const Volumes& volumes, bool subpixel,
                    const Winners& winners) {
  for_each_pixel(
      device, "stereo::choose_paths", pairs.frames, {volumes.strip.end - volumes.strip.first, volumes.columns},
      KOKKOS_LAMBDA(Pixel pixel) {
        const int y = volumes.strip.first + pixel.y;
        const std::uint8_t* costs = volumes.costs(pixel.frame, y, pixel.x);
        int best = INT32_MAX;
        int winner = 0;
        for (int d = 0; d < disparities; ++d) {
          const int sum = sum_of_paths(volumes, costs + d);
          if (sum < best) winner = d;
          best = min_of(best, sum);
        }
        int level = winner * levels_per_pixel;
        if (subpixel && winner > 0 && winner + 1 < disparities) {
          level += subpixel_offset(sum_of_paths(volumes, costs + winner - 1), best,
                                   sum_of_paths(volumes, costs + winner + 1));
        }
        const Index index = pixel.frame * pairs.size.pixels() + y * volumes.columns + pixel.x;
        winners.levels[index] = static_cast<Level>(level);
        winners.costs[index] = best;
      });
}

}  // namespace portable

void match_strip(engine::Device& device, const Pairs& pairs, const Signatures& signatures, const Search& search,
                 const Penalties* penalties, const Volumes& volumes, bool subpixel, const Winners& winners) {
#ifdef KOKKOS_ENABLE_CUDA
  if (device.kernels() == engine::Kernels::tuned) {
    (search.window == 1 ? cuda::find_costs : portable::find_costs)(device, signatures, search, volumes);
    return cuda::aggregate(device, pairs, search.count, penalties, volumes, subpixel, winners);
  }
#endif
  portable::find_costs(device, signatures, search, volumes);
  portable::follow_paths(device, pairs, search.count, penalties, volumes);
  portable::choose_winners(device, pairs, search.count, volumes, subpixel, winners);
}

}  // namespace tessera::stereo
