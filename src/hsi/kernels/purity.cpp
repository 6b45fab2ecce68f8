#include "hsi/kernels/purity.hpp"

#include "hsi/kernels/chunk_views.hpp"
#include "hsi/kernels/extremes.hpp"

namespace tessera::hsi {

using engine::exec_of;
using engine::Range;

void append_pixels(engine::Device& device, const Chunk& from, Index start, std::span<const Index> pixels,
                   const Chunk& to) {
  const Index count = std::ssize(pixels);
  const auto listed = engine::view_of(pixels);
  const auto source = chunk_view(from, 0);
  const auto target = chunk_view(to, 0);
  Kokkos::parallel_for(
      "hsi::append_pixels", Range(exec_of(device), 0, count * from.bands), KOKKOS_LAMBDA(Index item) {
        target(item / count, to.pixels + item % count) = source(item / count, listed(item % count) - start);
      });
}

void store_unit_pixels(engine::Device& device, const Chunk& from, const Chunk& sample, Index first) {
  const auto source = chunk_view(from, 0);
  const auto rows = chunk_view(sample, sample_extra_rows);
  Kokkos::parallel_for(
      "hsi::store_unit_pixels", Range(exec_of(device), 0, from.pixels), KOKKOS_LAMBDA(Index pixel) {
        double square = 0;
        for (Index row = 0; row < from.bands; ++row) square += source(row, pixel) * source(row, pixel);
        const double length = Kokkos::sqrt(square);
        // Lengths are relative to a typical pixel's. The bound keeps their sum inside 64 bits.
        const bool is_used = length > 1e-6 && length < 1e4;
        for (Index row = 0; row < from.bands; ++row)
          rows(row, first + pixel) = is_used ? source(row, pixel) / length : 0;
        rows(sample.bands, first + pixel) = rows(sample.bands + 1, first + pixel) = is_used ? 1 : 0;
        rows(sample.bands + Chunk::extra_rows, first + pixel) = length;
      });
}

void find_purest(engine::Device& device, const Chunk& sample, std::span<const Index> pixels, const Maps& maps,
                 std::span<std::int64_t> keys) {
  const Index endmembers = std::ssize(keys);
  const auto planes = maps_view(maps, endmembers);
  const auto listed = engine::view_of(pixels);
  const auto greatest = engine::view_of(keys);
  Kokkos::parallel_for(
      "hsi::find_purest", Range(exec_of(device), 0, sample.pixels), KOKKOS_LAMBDA(Index pixel) {
        float sum = 0;
        for (Index e = 0; e < endmembers; ++e) sum += planes(e, pixel);
        for (Index e = 0; e < endmembers; ++e) {
          float& share = planes(e, pixel);
          share = sum > 0 ? share / sum : 0;
          const auto key = extreme_key(share, listed(pixel));
          if (key > Kokkos::atomic_load(&greatest(e))) Kokkos::atomic_max(&greatest(e), key);
        }
      });
}

void add_up_members(engine::Device& device, const Chunk& sample, const Maps& shares, std::span<const std::int64_t> keys,
                    std::span<std::int64_t> sums) {
  constexpr float min_share_of_purest = 0.85F;
  // An endmember with no purer pixel than this is a rare material that the sample missed.
  constexpr float min_purest = 0.5F;
  const Index endmembers = std::ssize(keys);
  const auto rows = chunk_view(sample, sample_extra_rows);
  const auto planes = maps_view(shares, endmembers);
  const auto greatest = engine::view_of(keys);
  const auto totals = rows_view(sums, sample.bands + 2);
  Kokkos::parallel_for(
      "hsi::add_up_members", Range(exec_of(device), 0, sample.pixels), KOKKOS_LAMBDA(Index pixel) {
        for (Index e = 0; e < endmembers; ++e) {
          const auto purest = Kokkos::bit_cast<float>(static_cast<std::int32_t>((greatest(e) >> 32) - 1));
          if (purest < min_purest || planes(e, pixel) < min_share_of_purest * purest) continue;
          for (Index row = 0; row <= sample.bands; ++row)
            Kokkos::atomic_add(&totals(e, row), in_fixed_point(rows(row, pixel)));
          Kokkos::atomic_add(&totals(e, sample.bands + 1),
                             in_fixed_point(rows(sample.bands + Chunk::extra_rows, pixel)));
        }
      });
}

}  // namespace tessera::hsi
