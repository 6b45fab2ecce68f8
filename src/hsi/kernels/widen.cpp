#include "hsi/kernels/widen.hpp"

#include <cmath>
#include <optional>

#include "hsi/kernels/chunk_views.hpp"

namespace tessera::hsi {
namespace portable {

#include "hsi/kernels/widen_pixels.inl"

template <class Sample>
void widen(const engine::Exec& exec, const Widening& job) {
  // A core wants runs along a line; a GPU wants neighbouring threads on neighbouring pixels.
  constexpr int run = engine::on_host ? 64 : 1;
  const auto rows = chunk_view(job.chunk);
  Kokkos::parallel_for(
      "hsi::widen", engine::Range(exec, 0, divide_up(job.chunk.pixels, run)), KOKKOS_LAMBDA(Index item) {
        widen_pixels<run, Sample>(job, rows, item * run, Kokkos::min<Index>(job.chunk.pixels, (item + 1) * run));
      });
}

}  // namespace portable

void widen(engine::Device& device, const Widening& widening) {
  std::optional<engine::TwinRegion> region;
  if (engine::on_host) region.emplace(device, "hsi::widen");
  if (engine::runs_simd_twin(device)) return simd::widen(widening, device.threads());
  with_sample_type(widening.stored.layout.type,
                   [&](auto sample) { portable::widen<decltype(sample)>(engine::exec_of(device), widening); });
}

}  // namespace tessera::hsi
