#include "hsi/kernels/tallies.hpp"

#include "engine/exec.hpp"
#include "hsi/triangle.hpp"

namespace tessera::hsi {

using engine::exec_of;
using engine::Range;

/// Zeroes one entry of every part, and returns their sum.
template <class Sum>
TESSERA_PORTABLE Sum take_sum(double* entry, Index part_count, Index rows) {
  Sum sum = 0;
  for (Index part = 0; part < part_count; ++part, entry += rows * rows) {
    sum += static_cast<Sum>(*entry);
    *entry = 0;
  }
  return sum;
}

void flush_exact(engine::Device& device, double* parts, Index part_count, Index rows, std::int64_t* limbs) {
  Kokkos::parallel_for(
      "hsi::flush_exact", Range(exec_of(device), 0, rows * rows), KOKKOS_LAMBDA(Index entry) {
        const auto sum = take_sum<std::int64_t>(parts + entry, part_count, rows);
        if (entry % rows > entry / rows) return;
        std::int64_t* const limb = limbs + 2 * triangle_index(entry / rows, entry % rows);
        limb[0] += sum & ((std::int64_t{1} << limb_bits) - 1);
        limb[1] += sum >> limb_bits;
      });
}

void flush_rounded(engine::Device& device, double* parts, Index part_count, Index rows, double* totals) {
  Kokkos::parallel_for(
      "hsi::flush_rounded", Range(exec_of(device), 0, rows * rows), KOKKOS_LAMBDA(Index entry) {
        const auto sum = take_sum<double>(parts + entry, part_count, rows);
        if (entry % rows <= entry / rows) totals[triangle_index(entry / rows, entry % rows)] += sum;
      });
}

void subtract_neighbours(engine::Device& device, const Chunk& chunk, Index first_sample, Index samples,
                         const Chunk& differences) {
  const Index bands = chunk.bands;
  const engine::View<const double**> from(chunk.values, bands + 1, chunk.stride);
  const engine::View<double**> to(differences.values, bands + 1, differences.stride);
  // A core wants a run of pixels; a GPU wants neighbouring threads on neighbouring pixels, and each on several bands.
  constexpr Index run = engine::on_host ? 256 : 1;
  constexpr Index height = 16;
  const Index pixels = differences.pixels;
  const Index runs = divide_up(pixels, run);
  Kokkos::parallel_for(
      "hsi::subtract_neighbours", Range(exec_of(device), 0, runs * divide_up(bands + 1, height)),
      KOKKOS_LAMBDA(Index item) {
        const Index first = item % runs * run;
        const Index count = first + run < pixels ? run : pixels - first;
        bool is_pair[run];
        for (Index i = 0, pixel = first; i < count; ++i, ++pixel)
          is_pair[i] = (first_sample + pixel + 1) % samples != 0 && from(bands, pixel) * from(bands, pixel + 1) != 0;
        for (Index row = item / runs * height, end = row + height; row < end && row <= bands; ++row) {
          for (Index i = 0, pixel = first; i < count; ++i, ++pixel)
            to(row, pixel) = !is_pair[i] ? 0 : row == bands ? 1 : from(row, pixel + 1) - from(row, pixel);
        }
      });
}

void add_to_histograms(engine::Device& device, const Chunk& chunk, double scale, const Index* origins,
                       std::int64_t* counts, Index bins) {
  // On a CPU one thread takes a whole band, and so needs no atomics.
  const Index run = engine::on_host ? chunk.pixels : 1;
  const Index runs = chunk.pixels / run;
  Kokkos::parallel_for(
      "hsi::add_to_histograms", Range(exec_of(device), 0, chunk.bands * runs), KOKKOS_LAMBDA(Index item) {
        const Index band = item / runs;
        for (Index pixel = item % runs * run, end = pixel + run; pixel < end; ++pixel) {
          if (chunk.used()[pixel] == 0) continue;
          // A file that changes between passes can hold values outside the ranges that were surveyed.
          const Index bin = origins[band] + divergence_bin(chunk.row(band)[pixel] / scale);
          std::int64_t* count = counts + Kokkos::clamp<Index>(bin, 0, bins - 1);
          KOKKOS_IF_ON_HOST((++*count;))
          KOKKOS_IF_ON_DEVICE((Kokkos::atomic_inc(count);))
        }
      });
}

}  // namespace tessera::hsi
