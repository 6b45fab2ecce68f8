#include "nn/kernels/augment.hpp"

#include "nn/kernels/cells.hpp"

namespace tessera::nn {
namespace detail {

/// A row's cells are its (x, channel).
template <int depth>
void augment(engine::Device& device, View<const std::uint8_t*> pixels, int side, View<const Augmentation*> changes,
             View<float*> warped, View<float*> inputs) {
  const auto last = static_cast<float>(side - 1);
  const int line = side * depth;
  const Index rows = Index{changes.extent_int(0)} * side;
  for_each_cell(
      device, "nn::warp", rows, line, KOKKOS_LAMBDA(Index row, int cell) {
        const Augmentation& change = changes(row / side);
        const int column = cell / depth;
        const float x = static_cast<float>(column) - last / 2;
        const float y = static_cast<float>(row % side) - last / 2;
        // Beyond the image, its edge is repeated.
        const float u =
            Kokkos::clamp(change.warp[0][0] * x + change.warp[0][1] * y + change.warp[0][2] + last / 2, 0.0F, last);
        const float v =
            Kokkos::clamp(change.warp[1][0] * x + change.warp[1][1] * y + change.warp[1][2] + last / 2, 0.0F, last);
        const int left = Kokkos::min(static_cast<int>(u), side - 2);
        const int top = Kokkos::min(static_cast<int>(v), side - 2);
        const Index at = ((change.image * side + top) * side + left) * depth + cell % depth;
        const float across = u - static_cast<float>(left);
        const float upper =
            static_cast<float>(pixels(at)) + across * static_cast<float>(pixels(at + depth) - pixels(at));
        const float lower = static_cast<float>(pixels(at + line)) +
                            across * static_cast<float>(pixels(at + line + depth) - pixels(at + line));
        warped(row * line + cell) = upper + (v - static_cast<float>(top)) * (lower - upper);
      });
  for_each_cell(
      device, "nn::retouch", rows, line, KOKKOS_LAMBDA(Index row, int cell) {
        const Augmentation& change = changes(row / side);
        const Index at = row * line + cell;
        const int y = static_cast<int>(row % side);
        const float around = warped(at + (cell >= depth ? -depth : 0)) +
                             warped(at + (cell < line - depth ? depth : 0)) + warped(at + (y > 0 ? -line : 0)) +
                             warped(at + (y < side - 1 ? line : 0));
        const float level = warped(at) + change.sharpness * (warped(at) - around / 4);
        inputs(at) = (level - level_centre) * (1 / level_spread) * change.contrast + change.brightness;
      });
}

}  // namespace detail

void normalise(engine::Device& device, std::span<const std::uint8_t> images, const CnnShape& shape,
               std::span<float> inputs) {
  const auto line = static_cast<int>(shape.side * shape.depth);
  const auto pixels = view_of(images);
  const auto normalised = view_of(inputs);
  for_each_cell(
      device, "nn::normalise", std::ssize(images) / line, line, KOKKOS_LAMBDA(Index row, int cell) {
        const Index at = row * line + cell;
        normalised(at) = (static_cast<float>(pixels(at)) - level_centre) * (1 / level_spread);
      });
}

void augment(engine::Device& device, std::span<const std::uint8_t> images, const CnnShape& shape,
             std::span<const Augmentation> changes, std::span<float> scratch, std::span<float> inputs) {
  const auto at_depth = shape.depth == 1 ? detail::augment<1> : detail::augment<colours>;
  at_depth(device, view_of(images), static_cast<int>(shape.side), view_of(changes), view_of(scratch), view_of(inputs));
}

}  // namespace tessera::nn
