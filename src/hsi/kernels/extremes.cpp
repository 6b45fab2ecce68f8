#include "hsi/kernels/extremes.hpp"

#include "engine/exec.hpp"

namespace tessera::hsi {
namespace portable {

/// A Kokkos array reduction.
struct ExtremeSearch {
  struct Keys {
    std::int64_t of[directions_per_search];
  };
  using value_type = Keys;  // NOLINT(readability-identifier-naming): Kokkos looks for this name

  Coordinates among;
  const double* directions;

  KOKKOS_FUNCTION void operator()(Index pixel, Keys& best) const {
    const float* rows = among.at(pixel);
    const double weight = rows[among.dimensions * Coordinates::block];
    if (weight == 0) return;
    double sums[directions_per_search] = {};
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (int dimension = 0; dimension < among.dimensions; ++dimension) {
      const double coordinate = rows[dimension * Coordinates::block];
      for (int d = 0; d < directions_per_search; ++d) {
        sums[d] += coordinate * directions[dimension * directions_per_search + d];
      }
    }
    for (int d = 0; d < directions_per_search; ++d) {
      best.of[d] = Kokkos::max(best.of[d], extreme_key(weight * Kokkos::abs(sums[d]), among.first_pixel + pixel));
    }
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

void store_coordinates(engine::Device& device, const Chunk& chunk, const double* projected, bool projective,
                       bool divides, const Coordinates& to, Index first, double* greatest_square) {
  // The divisor is 1 for the mean pixel. A black pixel has no direction, and noise would make it the most extreme.
  constexpr double min_divisor = 1e-6;
  Kokkos::parallel_for(
      "hsi::store_coordinates", Range(exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        float* rows = to.at(first + pixel);
        for (Index dimension = 0; dimension < to.dimensions; ++dimension) {
          rows[dimension * Coordinates::block] = static_cast<float>(projected[dimension * chunk.stride + pixel]);
        }
        float& weight = rows[to.dimensions * Coordinates::block];
        if (divides) {
          const double divisor = projected[to.dimensions * chunk.stride + pixel];
          weight = divisor > min_divisor ? static_cast<float>(1 / divisor) : 0;
          return;
        }
        weight = static_cast<float>(chunk.used()[pixel]);
        if (projective) return;
        rows[(to.dimensions - 1) * Coordinates::block] = 1;
        double square = 0;
        for (Index dimension = 0; dimension + 1 < to.dimensions; ++dimension) {
          const double coordinate = rows[dimension * Coordinates::block];
          square += coordinate * coordinate;
        }
        if (square > Kokkos::atomic_load(greatest_square)) Kokkos::atomic_max(greatest_square, square);
      });
}

void gather_coordinates(engine::Device& device, const Coordinates& from, const Index* pixels, Index count,
                        double* rows) {
  const Index height = from.dimensions + 1;
  Kokkos::parallel_for(
      "hsi::gather_coordinates", Range(exec_of(device), 0, count * height), KOKKOS_LAMBDA(Index item) {
        const Index pixel = pixels[item / height] - from.first_pixel;
        if (pixel >= 0 && pixel < from.pixels) rows[item] = from.at(pixel)[item % height * Coordinates::block];
      });
}

void find_extremes(engine::Device& device, const Coordinates& among, const double* directions, std::int64_t* keys) {
  if (engine::runs_simd_twin(device)) return simd::find_extremes(among, directions, keys, device.threads());
#ifdef KOKKOS_ENABLE_CUDA
  if (device.kernels() == engine::Kernels::tuned) return cuda::find_extremes(device, {among, directions}, keys);
#endif
  using Keys = portable::ExtremeSearch::Keys;
  const Kokkos::View<Keys, engine::Exec::memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>> result(
      reinterpret_cast<Keys*>(keys));
  Kokkos::parallel_reduce("hsi::find_extremes", Range(exec_of(device), 0, among.pixels),
                          portable::ExtremeSearch{among, directions}, result);
}

void find_farthest(engine::Device& device, const Coordinates& among, const double* axes, Index count,
                   std::int64_t* key) {
  using Greatest = Kokkos::Max<std::int64_t, engine::Exec::memory_space>;
  Kokkos::parallel_reduce(
      "hsi::find_farthest", Range(exec_of(device), 0, among.pixels),
      KOKKOS_LAMBDA(Index pixel, std::int64_t & best) {
        const float* rows = among.at(pixel);
        if (rows[among.dimensions * Coordinates::block] == 0) return;
        double square = 0;
        for (Index axis = 0; axis < count; ++axis) {
          double along = 0;
          for (Index i = 0; i < among.dimensions; ++i)
            along += rows[i * Coordinates::block] * axes[axis * among.dimensions + i];
          square += along * along;
        }
        best = Kokkos::max(best, extreme_key(Kokkos::sqrt(square), among.first_pixel + pixel));
      },
      Greatest(Greatest::result_view_type(key)));
}

}  // namespace tessera::hsi
