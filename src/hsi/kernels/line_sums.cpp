#include "hsi/kernels/line_sums.hpp"

#include "hsi/kernels/chunk_views.hpp"

namespace tessera::hsi {
namespace portable {

/// Of `term` at `first`, `first + step` and so on. Several running sums let a core add side by side.
template <class Term>
TESSERA_PORTABLE double sum_of_terms(Index first, Index end, Index step, const Term& term) {
  constexpr int ways = engine::on_host ? 8 : 1;
  double sums[ways] = {};
  for (; first + (ways - 1) * step < end; first += ways * step) {
    for (int way = 0; way < ways; ++way) sums[way] += term(first + way * step);
  }
  for (; first < end; first += step) sums[0] += term(first);
  for (int way = 1; way < ways; ++way) sums[0] += sums[way];
  return sums[0];
}

}  // namespace portable

void add_line_sums(engine::Device& device, const FractionTile& tile, Index parts, std::span<const double> weights,
                   std::span<double> sums) {
  const Index planes = tile.fractions + 2;
  const auto maps = maps_view(tile.maps, tile.fractions + 1);
  const auto weight = engine::view_of(weights);
  const auto totals = rows_view(sums, 2);
  Kokkos::parallel_for(
      "hsi::add_line_sums", engine::Range(engine::exec_of(device), 0, tile.lines * planes * parts),
      KOKKOS_LAMBDA(Index item) {
        const Index line = item / parts / planes;
        const Index plane = item / parts % planes;
        const auto add_up = [&](const auto& term) {
          return portable::sum_of_terms(line * tile.samples + item % parts, (line + 1) * tile.samples, parts, term);
        };
        const auto unless_nan = [](double value) { return Kokkos::isnan(value) ? 0 : value; };
        double sum = 0;
        if (plane < tile.fractions) {
          // Few lines hold a NaN, and a plain sum is quicker.
          sum = add_up([&](Index pixel) { return maps(plane, pixel); });
          if (Kokkos::isnan(sum)) sum = add_up([&](Index pixel) { return unless_nan(maps(plane, pixel)); });
        } else if (plane == tile.fractions) {
          sum = add_up([&](Index pixel) { return unless_nan(double{maps(plane, pixel)} * maps(plane, pixel)); });
        } else {
          sum = add_up([&](Index pixel) { return Kokkos::isnan(maps(0, pixel)) ? 0.0 : 1.0; });
        }
        totals(item, 0) += sum;
        if (weight.extent(0) > 0) totals(item, 1) += sum * weight(line);
      });
}

}  // namespace tessera::hsi
