#include "nn/kernels/views.hpp"

#include "nn/kernels/cells.hpp"
#include "nn/model.hpp"

namespace tessera::nn {

void normalise(engine::Device& device, const std::uint8_t* pictures, Index count, int side, float* inputs) {
  for_each_cell(
      device, "nn::normalise", count * side, side, KOKKOS_LAMBDA(Index row, int x) {
        inputs[row * side + x] = (static_cast<float>(pictures[row * side + x]) - grey_centre) * (1 / grey_spread);
      });
}

void render_views(engine::Device& device, const std::uint8_t* pictures, int side, const View* views, Index count,
                  float* warped, float* inputs) {
  const auto last = static_cast<float>(side - 1);
  for_each_cell(
      device, "nn::warp", count * side, side, KOKKOS_LAMBDA(Index row, int column) {
        const View& view = views[row / side];
        const float x = static_cast<float>(column) - last / 2;
        const float y = static_cast<float>(row % side) - last / 2;
        // Beyond the picture, its edge is repeated.
        const float u =
            Kokkos::clamp(view.warp[0][0] * x + view.warp[0][1] * y + view.warp[0][2] + last / 2, 0.0F, last);
        const float v =
            Kokkos::clamp(view.warp[1][0] * x + view.warp[1][1] * y + view.warp[1][2] + last / 2, 0.0F, last);
        const int left = Kokkos::min(static_cast<int>(u), side - 2);
        const int top = Kokkos::min(static_cast<int>(v), side - 2);
        const std::uint8_t* const at = pictures + (view.picture * side + top) * side + left;
        const float across = u - static_cast<float>(left);
        const float upper = static_cast<float>(at[0]) + across * static_cast<float>(at[1] - at[0]);
        const float lower = static_cast<float>(at[side]) + across * static_cast<float>(at[side + 1] - at[side]);
        warped[row * side + column] = upper + (v - static_cast<float>(top)) * (lower - upper);
      });
  for_each_cell(
      device, "nn::retouch", count * side, side, KOKKOS_LAMBDA(Index row, int x) {
        const View& view = views[row / side];
        const float* const at = warped + row * side + x;
        const int y = static_cast<int>(row % side);
        const float around =
            at[x > 0 ? -1 : 0] + at[x < side - 1 ? 1 : 0] + at[y > 0 ? -side : 0] + at[y < side - 1 ? side : 0];
        const float grey = *at + view.sharpness * (*at - around / 4);
        inputs[row * side + x] = (grey - grey_centre) * (1 / grey_spread) * view.contrast + view.brightness;
      });
}

}  // namespace tessera::nn
