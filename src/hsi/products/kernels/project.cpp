#include "hsi/products/kernels/project.hpp"

#include "engine/exec.hpp"

namespace tessera::hsi {
namespace portable {

inline engine::View<const double**> rows_of(const linalg::WideMatrix& wide) {
  return engine::View<const double**>(wide.values, wide.rows, wide.stride);
}

template <Score Kind>
void write_scores(const engine::Exec& exec, const linalg::WideMatrix& outputs, const Chunk& chunk,
                  const Planes& planes) {
  const auto rows = rows_of(outputs);
  const engine::View<const double*> used(chunk.used(), chunk.pixels);
  const engine::View<const double*> lengths(chunk.squared_lengths(), chunk.pixels);
  const auto scores = engine::view_of(planes.values);
  const Index count = outputs.rows;
  const Index plane_stride = planes.plane_stride;
  const Index pixel_stride = planes.pixel_stride;
  const float blank = planes.blank;
  Kokkos::parallel_for(
      "products::write_scores", engine::Range(exec, 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        for (Index row = 0; row < count; ++row) {
          scores(row * plane_stride + pixel * pixel_stride) =
              used(pixel) != 0 ? score_of<Kind>(rows(row, pixel), lengths(pixel)) : blank;
        }
      });
}

}  // namespace portable

void add_squares(engine::Device& device, const linalg::WideMatrix& outputs, bool starts, const Chunk& chunk) {
  const auto rows = portable::rows_of(outputs);
  const engine::View<double*> lengths(chunk.squared_lengths(), chunk.pixels);
  const Index count = outputs.rows;
  Kokkos::parallel_for(
      "products::add_squares", engine::Range(engine::exec_of(device), 0, chunk.pixels), KOKKOS_LAMBDA(Index pixel) {
        double sum = starts ? 0 : lengths(pixel);
        for (Index row = 0; row < count; ++row) sum += rows(row, pixel) * rows(row, pixel);
        lengths(pixel) = sum;
      });
}

void write_scores(engine::Device& device, const linalg::WideMatrix& outputs, Score score, const Chunk& chunk,
                  const Planes& planes) {
  const auto write = score == Score::linear  ? portable::write_scores<Score::linear>
                     : score == Score::angle ? portable::write_scores<Score::angle>
                                             : portable::write_scores<Score::squared_cosine>;
  write(engine::exec_of(device), outputs, chunk, planes);
}

void mark_best(engine::Device& device, Score score, Index count, Index pixels, const Planes& planes) {
  const auto scores = engine::view_of(planes.values);
  const Index stride = planes.plane_stride;
  const float sign = score == Score::angle ? -1 : 1;
  Kokkos::parallel_for(
      "products::mark_best", engine::Range(engine::exec_of(device), 0, pixels), KOKKOS_LAMBDA(Index pixel) {
        Index best = 0;
        float greatest = sign * scores(pixel);
        for (Index plane = 1; plane < count; ++plane) {
          const float value = sign * scores(plane * stride + pixel);
          if (value > greatest) best = plane, greatest = value;
        }
        scores(count * stride + pixel) = Kokkos::isnan(greatest) ? greatest : static_cast<float>(best);
      });
}

}  // namespace tessera::hsi
