#include "hsi/kernels/purity.hpp"

#include "engine/exec.hpp"
#include "hsi/kernels/extremes.hpp"

namespace tessera::hsi {

using engine::exec_of;
using engine::Range;

void append_pixels(engine::Device& device, const Chunk& from, Index start, const Index* pixels, Index count,
                   const Chunk& to) {
  Kokkos::parallel_for(
      "hsi::append_pixels", Range(exec_of(device), 0, count * from.bands), KOKKOS_LAMBDA(Index item) {
        to.row(item / count)[to.pixels + item % count] = from.row(item / count)[pixels[item % count] - start];
      });
}

void store_unit_pixels(engine::Device& device, const Chunk& from, const Chunk& sample, Index first) {
  Kokkos::parallel_for(
      "hsi::store_unit_pixels", Range(exec_of(device), 0, from.pixels), KOKKOS_LAMBDA(Index pixel) {
        double square = 0;
        for (Index row = 0; row < from.bands; ++row) square += from.row(row)[pixel] * from.row(row)[pixel];
        const double length = Kokkos::sqrt(square);
        // Lengths are relative to a typical pixel's. The bound keeps their sum inside 64 bits.
        const bool is_used = length > 1e-6 && length < 1e4;
        for (Index row = 0; row < from.bands; ++row)
          sample.row(row)[first + pixel] = is_used ? from.row(row)[pixel] / length : 0;
        sample.used()[first + pixel] = sample.squared_lengths()[first + pixel] = is_used ? 1 : 0;
        sample.row(sample.bands + Chunk::extra_rows)[first + pixel] = length;
      });
}

void find_purest(engine::Device& device, const Chunk& sample, const Index* pixels, Index endmembers, const Maps& maps,
                 std::int64_t* keys) {
  Kokkos::parallel_for(
      "hsi::find_purest", Range(exec_of(device), 0, sample.pixels), KOKKOS_LAMBDA(Index pixel) {
        float sum = 0;
        for (Index e = 0; e < endmembers; ++e) sum += maps.values[e * maps.stride + pixel];
        for (Index e = 0; e < endmembers; ++e) {
          float& share = maps.values[e * maps.stride + pixel];
          share = sum > 0 ? share / sum : 0;
          const auto key = extreme_key(share, pixels[pixel]);
          if (key > Kokkos::atomic_load(keys + e)) Kokkos::atomic_max(keys + e, key);
        }
      });
}

void add_up_members(engine::Device& device, const Chunk& sample, Index endmembers, const Maps& shares,
                    const std::int64_t* keys, std::int64_t* sums) {
  constexpr float least_of_purest = 0.85F;
  // An endmember with no purer pixel than this is a rare material that the sample missed.
  constexpr float min_purest = 0.5F;
  Kokkos::parallel_for(
      "hsi::add_up_members", Range(exec_of(device), 0, sample.pixels), KOKKOS_LAMBDA(Index pixel) {
        for (Index e = 0; e < endmembers; ++e) {
          const auto purest = Kokkos::bit_cast<float>(static_cast<std::int32_t>((keys[e] >> 32) - 1));
          if (purest < min_purest || shares.values[e * shares.stride + pixel] < least_of_purest * purest) continue;
          std::int64_t* const own = sums + e * (sample.bands + 2);
          for (Index row = 0; row <= sample.bands; ++row)
            Kokkos::atomic_add(own + row, in_fixed_point(sample.row(row)[pixel]));
          Kokkos::atomic_add(own + sample.bands + 1,
                             in_fixed_point(sample.row(sample.bands + Chunk::extra_rows)[pixel]));
        }
      });
}

}  // namespace tessera::hsi
