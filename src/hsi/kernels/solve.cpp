#include "hsi/kernels/solve.hpp"

#include <algorithm>
#include <cmath>

#include "hsi/kernels/chunk_views.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "hsi/kernels/solve_cuda.inl"
#endif

namespace tessera::hsi {
namespace portable {

using Policy = Kokkos::TeamPolicy<engine::Exec>;

/// The vector lanes of one Kokkos thread: a warp on a GPU. Each lane holds one value of a pack.
struct ThreadLanes {
  const Policy::member_type& team;

  /// Also a barrier among the lanes, before and after.
  template <class Work>
  TESSERA_PORTABLE void for_each(int count, const Work& work) const {
    barrier();
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, count), work);
  }
  template <class Work>
  TESSERA_PORTABLE void for_packs(int count, const Work& work) const {
    for_each(count, work);
  }
  template <class Work>
  TESSERA_PORTABLE void once(const Work& work) const {
    barrier();
    Kokkos::single(Kokkos::PerThread(team), work);
  }
  template <class Score>
  [[nodiscard]] TESSERA_PORTABLE int greatest(int count, const Score& score_of) const {
    std::int64_t best = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, count),
        [&](int i, std::int64_t& key) {
          const double score = score_of(i);
          if (score > 0) key = Kokkos::max(key, (Kokkos::bit_cast<std::int64_t>(score) | index_mask) - i);
        },
        Kokkos::Max<std::int64_t>(best));
    return index_of_key(best);
  }

  static TESSERA_PORTABLE double load(const double* from) { return *from; }
  static TESSERA_PORTABLE void store(double value, double* to) { *to = value; }
  static TESSERA_PORTABLE double splat(double value) { return value; }
  static TESSERA_PORTABLE double less_product(double c, double a, double b) { return c - a * b; }
  static TESSERA_PORTABLE double where_greater(double a, double b, double value) { return a > b ? value : 0; }

  TESSERA_PORTABLE void barrier() const {
    Kokkos::single(Kokkos::PerThread(team), [] {});
  }
};

#include "hsi/kernels/active_set.inl"

/// `Level` is a template parameter so that the compiler knows when the workspace is in shared memory.
template <int Level>
void solve_nonnegative(const engine::Exec& exec, const MixingModel& model, const Chunk& chunk,
                       std::span<const double> products, const Maps& maps) {
  const Index workspace_bytes = bytes_of<double>(model.workspace_size());
  const Index max_teams = Level == 0 ? chunk.pixels : std::max<Index>(1, 256 * mebibyte / workspace_bytes);
  const int teams = static_cast<int>(std::min(chunk.pixels, max_teams));
  const auto policy = Policy(exec, teams, 1, engine::on_host ? 1 : Policy::vector_length_max())
                          .set_scratch_size(Level, Kokkos::PerTeam(workspace_bytes));
  const auto rows = chunk_view(chunk);
  const auto product = rows_view(products, chunk.stride);
  const auto planes = maps_view(maps, model.endmembers + 1);
  Kokkos::parallel_for(
      "hsi::solve_nonnegative", policy, KOKKOS_LAMBDA(const Policy::member_type& team) {
        auto* workspace = static_cast<double*>(team.team_scratch(Level).get_shmem(workspace_bytes));
        ActiveSet<ThreadLanes> solver({team}, model, workspace);
        for (Index pixel = team.league_rank(); pixel < chunk.pixels; pixel += teams) {
          solver.unmix(
              rows(chunk.bands, pixel) != 0, rows(chunk.bands + 1, pixel), [&](int e) { return product(e, pixel); },
              [&](int plane) -> float& { return planes(plane, pixel); });
        }
      });
}

}  // namespace portable

using engine::exec_of;
using engine::Range;

void solve_nonnegative(engine::Device& device, const MixingModel& model, const Chunk& chunk,
                       std::span<const double> products, const Maps& maps) {
  if (engine::runs_simd_twin(device)) return simd::solve_nonnegative(model, chunk, products, maps, device.threads());
#ifdef KOKKOS_ENABLE_CUDA
  if (device.kernels() == engine::Kernels::tuned && model.endmembers <= cuda::warp_size)
    return cuda::solve_nonnegative(device, model, chunk, products.data(), maps);
#endif
  if (bytes_of<double>(model.workspace_size()) <= portable::Policy::scratch_size_max(0)) {
    portable::solve_nonnegative<0>(exec_of(device), model, chunk, products, maps);
  } else {
    portable::solve_nonnegative<1>(exec_of(device), model, chunk, products, maps);
  }
}

void finish_unconstrained(engine::Device& device, const MixingModel& model, const Chunk& chunk,
                          std::span<const double> products, const Maps& maps) {
  const auto rows = chunk_view(chunk);
  const auto product = rows_view(products, chunk.stride);
  const auto planes = maps_view(maps, model.endmembers + 1);
  Kokkos::parallel_for(
      "hsi::finish_unconstrained", Range(exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        const bool used = rows(chunk.bands, pixel) != 0;
        double misfit = rows(chunk.bands + 1, pixel) / (model.scale * model.scale);
        for (Index e = 0; e < model.endmembers; ++e) {
          planes(e, pixel) = used ? static_cast<float>(product(e, pixel)) : NAN;
          const double coordinate = product(model.endmembers + e, pixel);
          misfit -= coordinate * coordinate;
        }
        const auto residual = static_cast<float>(Kokkos::sqrt(Kokkos::max(misfit, 0.0) / model.bands));
        planes(model.endmembers, pixel) = used ? residual : NAN;
      });
}

void divide_by_sum(engine::Device& device, int endmembers, Index pixels, const Maps& maps) {
  const auto planes = maps_view(maps, endmembers + 2);
  Kokkos::parallel_for(
      "hsi::divide_by_sum", Range(exec_of(device), 0, pixels), KOKKOS_LAMBDA(Index pixel) {
        float sum = 0;
        for (Index e = 0; e < endmembers; ++e) sum += planes(e, pixel);
        for (Index e = 0; e < endmembers; ++e) planes(e, pixel) /= sum;
        planes(endmembers + 1, pixel) = sum;
      });
}

void copy_scaled(engine::Device& device, const Chunk& chunk, double scale, const Maps& maps) {
  const auto rows = chunk_view(chunk);
  const auto planes = maps_view(maps, chunk.bands);
  Kokkos::parallel_for(
      "hsi::copy_scaled", Range(exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        const bool used = rows(chunk.bands, pixel) != 0;
        for (Index band = 0; band < chunk.bands; ++band) {
          planes(band, pixel) = used ? static_cast<float>(rows(band, pixel) / scale) : NAN;
        }
      });
}

}  // namespace tessera::hsi
