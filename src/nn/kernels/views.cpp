#include "nn/kernels/views.hpp"

#include "nn/kernels/cells.hpp"

namespace tessera::nn {
namespace detail {

/// A row's cells are its (x, channel).
template <int depth>
void render_views(engine::Device& device, const std::uint8_t* pictures, int side, const View* views, Index count,
                  float* warped, float* inputs) {
  const auto last = static_cast<float>(side - 1);
  const int line = side * depth;
  for_each_cell(
      device, "nn::warp", count * side, line, KOKKOS_LAMBDA(Index row, int cell) {
        const View& view = views[row / side];
        const int column = cell / depth;
        const float x = static_cast<float>(column) - last / 2;
        const float y = static_cast<float>(row % side) - last / 2;
        // Beyond the picture, its edge is repeated.
        const float u =
            Kokkos::clamp(view.warp[0][0] * x + view.warp[0][1] * y + view.warp[0][2] + last / 2, 0.0F, last);
        const float v =
            Kokkos::clamp(view.warp[1][0] * x + view.warp[1][1] * y + view.warp[1][2] + last / 2, 0.0F, last);
        const int left = Kokkos::min(static_cast<int>(u), side - 2);
        const int top = Kokkos::min(static_cast<int>(v), side - 2);
        const std::uint8_t* const at = pictures + ((view.picture * side + top) * side + left) * depth + cell % depth;
        const float across = u - static_cast<float>(left);
        const float upper = static_cast<float>(at[0]) + across * static_cast<float>(at[depth] - at[0]);
        const float lower = static_cast<float>(at[line]) + across * static_cast<float>(at[line + depth] - at[line]);
        warped[row * line + cell] = upper + (v - static_cast<float>(top)) * (lower - upper);
      });
  for_each_cell(
      device, "nn::retouch", count * side, line, KOKKOS_LAMBDA(Index row, int cell) {
        const View& view = views[row / side];
        const float* const at = warped + row * line + cell;
        const int y = static_cast<int>(row % side);
        const float around = at[cell >= depth ? -depth : 0] + at[cell < line - depth ? depth : 0] +
                             at[y > 0 ? -line : 0] + at[y < side - 1 ? line : 0];
        const float level = *at + view.sharpness * (*at - around / 4);
        inputs[row * line + cell] = (level - level_centre) * (1 / level_spread) * view.contrast + view.brightness;
      });
}

}  // namespace detail

void normalise(engine::Device& device, const std::uint8_t* pictures, Index count, const CnnShape& shape,
               float* inputs) {
  const auto line = static_cast<int>(shape.side * shape.depth);
  for_each_cell(
      device, "nn::normalise", count * shape.side, line, KOKKOS_LAMBDA(Index row, int cell) {
        const Index at = row * line + cell;
        inputs[at] = (static_cast<float>(pictures[at]) - level_centre) * (1 / level_spread);
      });
}

void render_views(engine::Device& device, const std::uint8_t* pictures, const CnnShape& shape, const View* views,
                  Index count, float* warped, float* inputs) {
  const auto render = shape.depth == 1 ? detail::render_views<1> : detail::render_views<colours>;
  render(device, pictures, static_cast<int>(shape.side), views, count, warped, inputs);
}

}  // namespace tessera::nn
