#include "hsi/kernels/extremes.hpp"

#include "hsi/kernels/chunk_views.hpp"

namespace tessera::hsi {
namespace portable {

/// `Coordinates` by row and pixel.
struct CoordinateRows {
  explicit CoordinateRows(const Coordinates& all)
      : blocks(all.values, divide_up(all.pixels, Coordinates::block), all.dimensions + 1) {}

  KOKKOS_FUNCTION float& operator()(Index row, Index pixel) const {
    return blocks(pixel / Coordinates::block, row, pixel % Coordinates::block);
  }

  engine::View<float* * [Coordinates::block]> blocks;
};

/// A Kokkos array reduction.
struct ExtremeSearch {
  struct Keys {
    std::int64_t of[directions_per_search];
  };
  using value_type = Keys;  // NOLINT(readability-identifier-naming): Kokkos looks for this name
  using Sums = double[directions_per_search];
  using Directions = engine::View<const double* [directions_per_search]>;

  Coordinates among;
  CoordinateRows rows;
  Directions directions;

  KOKKOS_FUNCTION void add(Index pixel, int dimension, Sums& sums) const {
    const double coordinate = rows(dimension, pixel);
    for (int d = 0; d < directions_per_search; ++d) sums[d] += coordinate * directions(dimension, d);
  }
  KOKKOS_FUNCTION void raise(Index pixel, double weight, const Sums& sums, Keys& best) const {
    for (int d = 0; d < directions_per_search; ++d)
      best.of[d] = Kokkos::max(best.of[d], extreme_key(weight * Kokkos::abs(sums[d]), among.first_pixel + pixel));
  }
  KOKKOS_FUNCTION void operator()(Index pixel, Keys& best) const {
    const double weight = rows(among.dimensions, pixel);
    if (weight == 0) return;
    Sums sums = {};
    for (int dimension = 0; dimension < among.dimensions; ++dimension) add(pixel, dimension, sums);
    raise(pixel, weight, sums, best);
  }
  KOKKOS_FUNCTION void init(Keys& best) const { best = {}; }
  KOKKOS_FUNCTION void join(Keys& best, const Keys& other) const {
    for (int d = 0; d < directions_per_search; ++d) best.of[d] = Kokkos::max(best.of[d], other.of[d]);
  }
};

}  // namespace portable
}  // namespace tessera::hsi

#ifdef KOKKOS_ENABLE_CUDA
#include "hsi/kernels/extremes_cuda.inl"
#endif

namespace tessera::hsi {

using engine::exec_of;
using engine::Range;

void store_coordinates(engine::Device& device, const Chunk& chunk, bool projective, bool divides, const Coordinates& to,
                       Index first, std::span<double> greatest_square) {
  const auto from = chunk_view(chunk);
  const portable::CoordinateRows rows(to);
  const auto greatest = engine::view_of(greatest_square);
  Kokkos::parallel_for(
      "hsi::store_coordinates", Range(exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        const double square = store_pixel(
            to.dimensions, projective, divides, from(chunk.bands, pixel), [&](Index row) { return from(row, pixel); },
            [&](Index row) -> float& { return rows(row, first + pixel); });
        if (square > Kokkos::atomic_load(&greatest(0))) Kokkos::atomic_max(&greatest(0), square);
      });
}

void gather_coordinates(engine::Device& device, const Coordinates& from, std::span<const Index> pixels,
                        std::span<double> rows) {
  const Index height = from.dimensions + 1;
  const portable::CoordinateRows all(from);
  const auto listed = engine::view_of(pixels);
  const auto gathered = engine::view_of(rows);
  Kokkos::parallel_for(
      "hsi::gather_coordinates", Range(exec_of(device), 0, std::ssize(pixels) * height), KOKKOS_LAMBDA(Index item) {
        const Index pixel = listed(item / height) - from.first_pixel;
        if (pixel >= 0 && pixel < from.pixels) gathered(item) = all(item % height, pixel);
      });
}

void gather_extremes(engine::Device& device, const Coordinates& among, std::span<const std::int64_t> keys,
                     std::span<std::int64_t> rows) {
  const Index height = among.dimensions + 1;
  const portable::CoordinateRows all(among);
  const auto key = engine::view_of(keys);
  const auto gathered = rows_view(rows, height);
  Kokkos::parallel_for(
      "hsi::gather_extremes", Range(exec_of(device), 0, std::ssize(rows)), KOKKOS_LAMBDA(Index item) {
        if (key(item / height) <= 0) return;
        const double value = all(item % height, pixel_of_key(key(item / height)) - among.first_pixel);
        gathered(item / height, item % height) = Kokkos::bit_cast<std::int64_t>(value);
      });
}

void find_extremes(engine::Device& device, const Coordinates& among, std::span<const double> directions,
                   std::span<std::int64_t> keys) {
  using Search = portable::ExtremeSearch;
  const engine::TwinRegion region(device, "hsi::find_extremes");
  if (engine::runs_simd_twin(device))
    return simd::find_extremes(among, directions.data(), keys.data(), device.threads());
  const Search search{among, portable::CoordinateRows(among),
                      Search::Directions(directions.data(), directions.size() / directions_per_search)};
#ifdef KOKKOS_ENABLE_CUDA
  if (device.kernels() == engine::Kernels::tuned) return cuda::find_extremes(device, search, keys.data());
#endif
  Kokkos::parallel_reduce("hsi::find_extremes", Range(exec_of(device), 0, among.pixels), search,
                          engine::View<Search::Keys>(reinterpret_cast<Search::Keys*>(keys.data())));
}

void find_farthest(engine::Device& device, const Coordinates& among, std::span<const double> axes,
                   std::span<std::int64_t> key) {
  using Greatest = Kokkos::Max<std::int64_t, engine::Exec::memory_space>;
  const portable::CoordinateRows rows(among);
  const auto along_axes = rows_view(axes, among.dimensions);
  const Index count = std::ssize(axes) / among.dimensions;
  Kokkos::parallel_reduce(
      "hsi::find_farthest", Range(exec_of(device), 0, among.pixels),
      KOKKOS_LAMBDA(Index pixel, std::int64_t & best) {
        if (rows(among.dimensions, pixel) == 0) return;
        double square = 0;
        for (Index axis = 0; axis < count; ++axis) {
          double along = 0;
          for (Index i = 0; i < among.dimensions; ++i) along += rows(i, pixel) * along_axes(axis, i);
          square += along * along;
        }
        best = Kokkos::max(best, extreme_key(Kokkos::sqrt(square), among.first_pixel + pixel));
      },
      Greatest(Greatest::result_view_type(key.data())));
}

}  // namespace tessera::hsi
