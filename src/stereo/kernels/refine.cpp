#include "stereo/kernels/refine.hpp"

#include "stereo/kernels/confidence.hpp"
#include "stereo/kernels/portable.hpp"

namespace tessera::stereo {
namespace {

KOKKOS_FORCEINLINE_FUNCTION bool are_joined(int level, int other) {
  return (level | other) >= 0 && distance_between(level, other) <= max_step_in_patch;
}

/// Shortens the way as it goes. Other threads may do so too, since any ancestor will do as a parent.
KOKKOS_INLINE_FUNCTION int root_of(const View<std::int32_t*>& parents, int node) {
  for (int parent = Kokkos::atomic_load(&parents(node)); parent != node;) {
    const int grandparent = Kokkos::atomic_load(&parents(parent));
    if (grandparent != parent) Kokkos::atomic_store(&parents(node), grandparent);
    node = parent;
    parent = grandparent;
  }
  return node;
}

KOKKOS_INLINE_FUNCTION void unite(const View<std::int32_t*>& parents, int a, int b) {
  while (true) {
    a = root_of(parents, a);
    b = root_of(parents, b);
    const int later = max_of(a, b);
    if (a == b || Kokkos::atomic_compare_exchange(&parents(later), later, min_of(a, b)) == later) return;
  }
}

}  // namespace

void count_range_ends(engine::Device& device, const Pairs& pairs, LineRange rows, const Winners& winners,
                      int disparities, std::span<std::uint32_t> ends) {
  device.zero(ends.data(), bytes_of<std::uint32_t>(std::ssize(ends)));
  const PairsView grey(pairs);
  const auto levels = WinnersView(winners).levels;
  const auto counts = view_of(ends);
  const Index frame_pixels = pairs.size.pixels();
  const Index skipped = rows.first * pairs.size.columns;
  const Index pixels = rows.count * pairs.size.columns;
  const Index span = engine::on_host ? 4096 : 64;
  const Index spans = divide_up(pixels, span);
  const auto last = static_cast<Level>((disparities - 1) * levels_per_pixel);
  Kokkos::parallel_for(
      "stereo::range_ends", engine::Range(engine::exec_of(device), 0, pairs.frames * spans), KOKKOS_LAMBDA(Index item) {
        const Index frame = item / spans;
        if (grey.is_readable(frame) == 0) return;
        // A CPU's thread takes neighbouring pixels, and a GPU's neighbouring threads do.
        const Index first = item % spans * (engine::on_host ? span : 1);
        const Index end = engine::on_host ? Kokkos::min(first + span, pixels) : pixels;
        std::uint16_t at_first = 0;
        std::uint16_t at_last = 0;
        for (Index pixel = first; pixel < end; pixel += engine::on_host ? 1 : spans) {
          at_first += levels(frame * frame_pixels + skipped + pixel) == 0 ? 1 : 0;
          at_last += levels(frame * frame_pixels + skipped + pixel) == last ? 1 : 0;
        }
        if (at_first > 0) Kokkos::atomic_add(&counts(2 * frame), at_first);
        if (at_last > 0) Kokkos::atomic_add(&counts(2 * frame + 1), at_last);
      });
}

void check_left_right(engine::Device& device, const Pairs& pairs, int min_disparity, const Winners& checked,
                      std::span<std::int32_t> scratch) {
  const engine::TwinRegion region(device, "stereo::left_right");
  if (engine::runs_simd_twin(device)) return simd::check_left_right(pairs, min_disparity, checked, device.threads());
  const WinnersView winners(checked);
  const auto claims = view_of(scratch);
  const auto columns = static_cast<int>(pairs.size.columns);
  // A claim is the complement of (cost, disparity), so that the best is the greatest and 0 is none.
  device.zero(scratch.data(), bytes_of<std::int32_t>(pairs.frames * pairs.size.pixels()));
  for_each_pixel(
      device, "stereo::claim_right", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int level = winners.levels(pixel.index);
        const int right_x = pixel.x - min_disparity - winner_of(level);
        if (level == no_level || right_x < 0 || right_x >= columns) return;
        std::int32_t* held = &claims(pixel.index - pixel.x + right_x);
        const int claim = INT32_MAX - (winners.costs(pixel.index) * max_disparities + winner_of(level));
        if (engine::on_host) {
          *held = max_of(*held, claim);
        } else {
          Kokkos::atomic_max(held, claim);
        }
      });
  for_each_pixel(
      device, "stereo::check_claims", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int level = winners.levels(pixel.index);
        const int right_x = pixel.x - min_disparity - winner_of(level);
        const int claim = INT32_MAX - (winners.costs(pixel.index) * max_disparities + winner_of(level));
        const bool holds = right_x >= 0 && right_x < columns && claims(pixel.index - pixel.x + right_x) == claim;
        winners.levels(pixel.index) = holds ? static_cast<Level>(level) : no_level;
      });
}

void remove_speckles(engine::Device& device, const Pairs& pairs, int min_pixels, std::span<Level> map,
                     const PatchScratch& scratch) {
  const engine::TwinRegion region(device, "stereo::speckles");
  if (engine::runs_simd_twin(device)) return simd::remove_speckles(pairs, min_pixels, map, scratch, device.threads());
  const auto columns = static_cast<int>(pairs.size.columns);
  const auto levels = view_of(map);
  const auto run_lengths = view_of(scratch.run_lengths);
  const auto parents = view_of(scratch.parents);
  const auto sizes = view_of(scratch.sizes);
  // The first pixel of a run stands for all of it.
  for_each_pixel(
      device, "stereo::find_runs", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int first = pixel.index;
        run_lengths(first) = 0;
        if (levels(first) == no_level || (pixel.x > 0 && are_joined(levels(first), levels(first - 1)))) return;
        int length = 0;
        do {
          parents(first + length++) = first;
        } while (pixel.x + length < columns && are_joined(levels(first + length - 1), levels(first + length)));
        run_lengths(first) = length;
        sizes(first) = length;
      });
  // Two runs are joined only where they begin to touch.
  for_each_pixel(
      device, "stereo::join_runs", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int here = pixel.index;
        const int above = here - columns;
        if (pixel.y == 0 || !are_joined(levels(here), levels(above))) return;
        if ((run_lengths(here) | run_lengths(above)) == 0 && are_joined(levels(here - 1), levels(above - 1))) return;
        unite(parents, here, above);
      });
  for_each_pixel(
      device, "stereo::size_patches", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        if (run_lengths(pixel.index) == 0) return;
        const int root = root_of(parents, pixel.index);
        Kokkos::atomic_store(&parents(pixel.index), root);
        if (root == pixel.index || Kokkos::atomic_load(&sizes(root)) >= min_pixels) return;
        Kokkos::atomic_add(&sizes(root), run_lengths(pixel.index));
      });
  for_each_pixel(
      device, "stereo::clear_speckles", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int length = run_lengths(pixel.index);
        if (length == 0 || length >= min_pixels) return;
        int root = pixel.index;
        while (parents(root) != root) root = parents(root);
        if (sizes(root) >= min_pixels) return;
        for (int x = 0; x < length; ++x) levels(pixel.index + x) = no_level;
      });
}

void mark_measured(engine::Device& device, const Pairs& pairs, std::span<const Level> map,
                   std::span<std::uint8_t> marks) {
  const auto levels = view_of(map);
  const auto measured = view_of(marks);
  for_each_pixel(
      device, "stereo::mark_measured", pairs.frames, pairs.size,
      KOKKOS_LAMBDA(Pixel pixel) { measured(pixel.index) = levels(pixel.index) == no_level ? 0 : 1; });
}

void rate_confidence(engine::Device& device, const Pairs& pairs, std::span<const Level> map,
                     std::span<std::uint8_t> rated) {
  const engine::TwinRegion region(device, "stereo::confidence");
  if (engine::runs_simd_twin(device)) return simd::rate_confidence(pairs, map, rated, device.threads());
  const PairsView grey(pairs);
  const auto levels = view_of(map);
  const auto confidence = view_of(rated);
  const auto rows = static_cast<int>(pairs.size.rows);
  const auto columns = static_cast<int>(pairs.size.columns);
  for_each_pixel(
      device, "stereo::confidence", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int own = levels(pixel.index);
        if (own == no_level || grey.is_readable(pixel.frame) == 0) {
          confidence(pixel.index) = 0;
          return;
        }
        int agreeing = 0;
        int texture = 0;
        for (int dy = -confidence_reach; dy <= confidence_reach; dy += confidence_step) {
          const int y = clamped(pixel.y + dy, rows);
          for (int x = pixel.x - confidence_reach; x <= pixel.x + confidence_reach; x += confidence_step) {
            const int level = levels((pixel.frame * rows + y) * columns + clamped(x, columns));
            agreeing += level != no_level && distance_between(level, own) <= agreement_tolerance(dy) ? 1 : 0;
            const int step = distance_between(grey(pixel.frame, 0, y, clamped(x - 1, columns)),
                                              grey(pixel.frame, 0, y, clamped(x + 1, columns)));
            texture += min_of(step, max_sample_texture);
          }
        }
        confidence(pixel.index) = confidence_of(agreeing, texture);
      });
}

void fill_holes(engine::Device& device, const Pairs& pairs, std::span<const std::uint8_t> marks, std::span<Level> map) {
  const engine::TwinRegion region(device, "stereo::fill");
  if (engine::runs_simd_twin(device)) return simd::fill_holes(pairs, map, device.threads());
  const auto levels = view_of(map);
  const auto measured = view_of(marks);
  const auto columns = static_cast<int>(pairs.size.columns);
  for_each_pixel(
      device, "stereo::fill_holes", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int first = pixel.index;
        if (measured(first) != 0 || (pixel.x > 0 && measured(first - 1) == 0)) return;
        const int row_end = first - pixel.x + columns;
        int end = first + 1;
        while (end < row_end && measured(end) == 0) ++end;
        const int level = min_of(pixel.x > 0 ? levels(first - 1) : INT32_MAX, end < row_end ? levels(end) : INT32_MAX);
        if (level == INT32_MAX) return;
        for (int hole = first; hole < end; ++hole) levels(hole) = static_cast<Level>(level);
      });
}

void take_median(engine::Device& device, const Pairs& pairs, std::span<const Level> map, std::span<Level> filtered) {
  const engine::TwinRegion region(device, "stereo::median");
  if (engine::runs_simd_twin(device)) return simd::take_median(pairs, map, filtered, device.threads());
  const PairsView grey(pairs);
  const auto levels = view_of(map);
  const auto medians = view_of(filtered);
  const auto rows = static_cast<int>(pairs.size.rows);
  const auto columns = static_cast<int>(pairs.size.columns);
  for_each_pixel(
      device, "stereo::median", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        constexpr int samples = median_side * median_side;
        const int centre = grey(pixel.frame, 0, pixel.y, pixel.x);
        int values[samples];
        int weights[samples];
        int total = 0;
        int low = levels(pixel.index);
        int high = low;
        medians(pixel.index) = no_level;
        if (low == no_level) return;
        for (int k = 0; k < samples; ++k) {
          const int y = clamped(pixel.y + median_offset(k / median_side), rows);
          const int x = clamped(pixel.x + median_offset(k % median_side), columns);
          values[k] = levels((pixel.frame * rows + y) * columns + x);
          const int likeness = median_full_weight - distance_between(grey(pixel.frame, 0, y, x), centre);
          weights[k] = values[k] == no_level ? 0 : max_of(0, likeness);
          total += weights[k];
          low = min_of(low, values[k]);
          high = max_of(high, values[k]);
        }
        while (low < high) {
          const int middle = (low + high) >> 1;
          int weight = 0;
          for (int k = 0; k < samples; ++k) weight += values[k] <= middle ? weights[k] : 0;
          if (2 * weight >= total) {
            high = middle;
          } else {
            low = middle + 1;
          }
        }
        medians(pixel.index) = static_cast<Level>(low);
      });
}

}  // namespace tessera::stereo
