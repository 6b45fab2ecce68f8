#include "hsi/kernels/tallies.hpp"

#include "hsi/kernels/chunk_views.hpp"
#include "hsi/triangle.hpp"

namespace tessera::hsi {

using engine::exec_of;
using engine::Range;

/// Zeroes one entry of every part, and returns their sum.
template <class Sum>
TESSERA_PORTABLE Sum take_sum(const engine::View<double**>& parts, Index entry) {
  Sum sum = 0;
  for (Index part = 0; part < parts.extent_int(0); ++part) {
    sum += static_cast<Sum>(parts(part, entry));
    parts(part, entry) = 0;
  }
  return sum;
}

void flush_exact(engine::Device& device, std::span<double> parts, Index rows, std::span<std::int64_t> limbs) {
  const auto from = rows_view(parts, rows * rows);
  const auto to = rows_view(limbs, 2);
  Kokkos::parallel_for(
      "hsi::flush_exact", Range(exec_of(device), 0, rows * rows), KOKKOS_LAMBDA(Index entry) {
        const auto sum = take_sum<std::int64_t>(from, entry);
        if (entry % rows > entry / rows) return;
        const Index place = triangle_index(entry / rows, entry % rows);
        to(place, 0) += sum & ((std::int64_t{1} << limb_bits) - 1);
        to(place, 1) += sum >> limb_bits;
      });
}

void flush_rounded(engine::Device& device, std::span<double> parts, Index rows, std::span<double> totals) {
  const auto from = rows_view(parts, rows * rows);
  const auto to = engine::view_of(totals);
  Kokkos::parallel_for(
      "hsi::flush_rounded", Range(exec_of(device), 0, rows * rows), KOKKOS_LAMBDA(Index entry) {
        const auto sum = take_sum<double>(from, entry);
        if (entry % rows <= entry / rows) to(triangle_index(entry / rows, entry % rows)) += sum;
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

void add_to_histograms(engine::Device& device, const Chunk& chunk, double scale, std::span<const Index> origins,
                       std::span<std::int64_t> counts) {
  const auto rows = chunk_view(chunk);
  const auto origin = engine::view_of(origins);
  const auto counted = engine::view_of(counts);
  const Index bins = std::ssize(counts);
  // On a CPU one thread takes a whole band, and so needs no atomics.
  const Index run = engine::on_host ? chunk.pixels : 1;
  const Index runs = chunk.pixels / run;
  Kokkos::parallel_for(
      "hsi::add_to_histograms", Range(exec_of(device), 0, chunk.bands * runs), KOKKOS_LAMBDA(Index item) {
        const Index band = item / runs;
        for (Index pixel = item % runs * run, end = pixel + run; pixel < end; ++pixel) {
          if (rows(chunk.bands, pixel) == 0) continue;
          // A file that changes between passes can hold values outside the ranges that were surveyed.
          const Index bin = origin(band) + divergence_bin(rows(band, pixel) / scale);
          std::int64_t* count = &counted(Kokkos::clamp<Index>(bin, 0, bins - 1));
          KOKKOS_IF_ON_HOST((++*count;))
          KOKKOS_IF_ON_DEVICE((Kokkos::atomic_inc(count);))
        }
      });
}

}  // namespace tessera::hsi
