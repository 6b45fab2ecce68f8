#include "hsi/cover/draw_kernels.hpp"

#include "engine/exec.hpp"

namespace tessera::hsi {

void to_unit_length(engine::Device& device, const Chunk& chunk, std::span<const double> centre, double scale,
                    std::span<double> lengths) {
  const Index bands = chunk.bands;
  const engine::View<double**> rows(chunk.values, bands + Chunk::extra_rows, chunk.stride);
  const auto origin = engine::view_of(centre);
  const auto length_of = engine::view_of(lengths);
  Kokkos::parallel_for(
      "cover::to_unit_length", engine::Range(engine::exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        const double length = Kokkos::sqrt(rows(bands + 1, pixel));
        length_of(pixel) = length / scale;
        rows(bands, pixel) = length > 0 ? 1 : 0;
        if (!(length > 0)) return;
        double square = 0;
        for (Index band = 0; band < bands; ++band) {
          const double value = rows(band, pixel) / length - origin(band);
          rows(band, pixel) = value;
          square += value * value;
        }
        rows(bands + 1, pixel) = square;
      });
}

void add_draw(engine::Device& device, const Chunk& chunk, const DrawSums& sums, Index draw, Index draws,
              const Maps& maps) {
  const Index classes = std::ssize(sums.class_starts) - 1;
  const auto starts = engine::view_of(sums.class_starts);
  const auto lengths = engine::view_of(sums.lengths);
  const engine::View<const float**> solved(sums.solved.data(), sums.solved.size() / chunk.stride, chunk.stride);
  const engine::View<double**> moments(sums.moments.data(), 2 * classes + 1, chunk.stride);
  const engine::View<float**> planes(maps.values, 2 * classes + 1, maps.stride);
  Kokkos::parallel_for(
      "cover::add_draw", engine::Range(engine::exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        for (Index plane = 0; plane <= classes; ++plane) {
          double value = plane < classes ? 0 : solved(starts(classes), pixel) * lengths(pixel);
          for (Index member = starts(plane); plane < classes && member < starts(plane + 1); ++member)
            value += solved(member, pixel);
          // Welford's update, under which equal draws have a deviation of exactly 0.
          const double before = draw == 0 ? value : moments(plane, pixel);
          const double mean = before + (value - before) / static_cast<double>(draw + 1);
          moments(plane, pixel) = mean;
          if (draw + 1 == draws) planes(plane, pixel) = static_cast<float>(mean);
          if (plane == classes) return;
          double& squares = moments(classes + 1 + plane, pixel);
          squares = (draw == 0 ? 0 : squares) + (value - before) * (value - mean);
          if (draw + 1 == draws)
            planes(classes + 1 + plane, pixel) = static_cast<float>(Kokkos::sqrt(squares / static_cast<double>(draw)));
        }
      });
}

}  // namespace tessera::hsi
