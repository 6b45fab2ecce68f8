#include "hsi/kernels/tallies.hpp"

#include "engine/exec.hpp"

namespace tessera::hsi {

using engine::exec_of;
using engine::Range;

void flush_exact(engine::Device& device, double* parts, Index part_count, Index entries, std::int64_t* limbs) {
  Kokkos::parallel_for(
      "hsi::flush_exact", Range(exec_of(device), 0, entries), KOKKOS_LAMBDA(Index entry) {
        std::int64_t sum = 0;
        for (Index part = 0; part < part_count; ++part) {
          sum += static_cast<std::int64_t>(parts[part * entries + entry]);
          parts[part * entries + entry] = 0;
        }
        limbs[2 * entry] += sum & ((std::int64_t{1} << limb_bits) - 1);
        limbs[2 * entry + 1] += sum >> limb_bits;
      });
}

void flush_rounded(engine::Device& device, double* parts, Index part_count, Index entries, double* totals) {
  Kokkos::parallel_for(
      "hsi::flush_rounded", Range(exec_of(device), 0, entries), KOKKOS_LAMBDA(Index entry) {
        for (Index part = 0; part < part_count; ++part) {
          totals[entry] += parts[part * entries + entry];
          parts[part * entries + entry] = 0;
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
