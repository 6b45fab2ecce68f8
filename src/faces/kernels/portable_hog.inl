// Part of stages.cpp: the dense HOG of registered faces, a thread for each pixel or node.

struct Gradient {
  float magnitude;
  float bin;  ///< from 0 to `bins`, which is bin 0 again
};

struct Lattices {
  int side_px;
  int nodes;
  View<float*> pixels;  ///< (face, y, x), as are the gradients
  View<Gradient*> gradients;
  View<float*> cells;         ///< (face, bin, y, x)
  View<FeaturePair*> blocks;  ///< (face, pair, y, x)

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool has(int y, int x) const {
    return y >= 0 && x >= 0 && y < nodes && x < nodes;
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index at(Index plane, int y, int x) const {
    return (plane * nodes + y) * nodes + x;
  }
};

/// A group is small enough for its items to be counted in an `int`, which a GPU divides much faster.
template <class Body>
void for_each_in_square(const char* label, const Exec& exec, int squares, int side, const Body& body) {
  Kokkos::parallel_for(
      label, Items(exec, 0, squares * side * side),
      KOKKOS_LAMBDA(int item) { body(item, item / (side * side), item / side % side, item % side); });
}

void warp(const Exec& exec, const LevelTables& level, const GroupViews& group, const Lattices& lattices) {
  for_each_in_square(
      "faces::warp", exec, group.faces, lattices.side_px, KOKKOS_LAMBDA(int item, int face, int row, int column) {
        const auto crop = group.crops[face * group.levels + level.index];
        const Warp warp(group.fits[face].frame, level.registration, crop);
        const auto turned = warp.turn({static_cast<float>(column), static_cast<float>(row)});
        const float x = bounded(warp.origin.x + turned.x, 0, static_cast<float>(crop.columns - 1));
        const float y = bounded(warp.origin.y + turned.y, 0, static_cast<float>(crop.rows - 1));
        const auto left = static_cast<int>(x);
        const auto top = static_cast<int>(y);
        const auto along = [&](int line) {
          const Index start = crop.first_pixel + Index{line} * crop.columns;
          const float first = group.pixels[start + left];
          return first + (x - left) * (group.pixels[start + Kokkos::min(left + 1, crop.columns - 1)] - first);
        };
        const float upper = along(top);
        lattices.pixels[item] = upper + (y - top) * (along(Kokkos::min(top + 1, crop.rows - 1)) - upper);
      });
}

void find_gradients(const Exec& exec, int faces, const Lattices& lattices) {
  const int side = lattices.side_px;
  for_each_in_square(
      "faces::gradients", exec, faces, side, KOKKOS_LAMBDA(int item, int /*face*/, int y, int x) {
        const bool inside = y > 0 && x > 0 && y < side - 1 && x < side - 1;
        const auto& pixels = lattices.pixels;
        const float across = inside ? pixels[item + 1] - pixels[item - 1] : 0;
        const float down = inside ? pixels[item + side] - pixels[item - side] : 0;
        const float ratio = (fabsf(across) - fabsf(down)) / (fabsf(across) + fabsf(down) + tiny);
        const float square = ratio * ratio;
        const float bin = bins / 4.0F - ratio * (arctangent_1 + square * (arctangent_3 + square * arctangent_5));
        lattices.gradients[item] = {sqrtf(across * across + down * down), across * down < 0 ? bins - bin : bin};
      });
}

void count_votes(const Exec& exec, int faces, const Lattices& lattices) {
  const int side = lattices.side_px;
  for_each_in_square(
      "faces::cells", exec, faces, lattices.nodes, KOKKOS_LAMBDA(int /*item*/, int face, int row, int column) {
        const auto first = [](int node) { return Kokkos::max(0, node * cell_px / 2 - cell_px + 1); };
        const auto end = [side](int node) { return Kokkos::min(side, (node * cell_px + 1) / 2 + cell_px); };
        const auto share = [](int pixel, int node) { return 1 - fabsf(pixel - node * node_px) * (1.0F / cell_px); };
        float sums[bins + 1] = {};
        for (int y = first(row); y < end(row); ++y) {
          for (int x = first(column); x < end(column); ++x) {
            const auto [magnitude, bin] = lattices.gradients[(face * side + y) * side + x];
            const float vote = share(y, row) * share(x, column) * magnitude;
            for (int i = 0; i <= bins; ++i) sums[i] += vote * fmaxf(0, 1 - fabsf(bin - i));
          }
        }
        sums[0] += sums[bins];
        for (int i = 0; i < bins; ++i) lattices.cells[lattices.at(face * bins + i, row, column)] = sums[i];
      });
}

void normalise(const Exec& exec, int faces, const Lattices& lattices) {
  for_each_in_square(
      "faces::blocks", exec, faces, lattices.nodes, KOKKOS_LAMBDA(int /*item*/, int face, int row, int column) {
        float features[block_features];
        float energy = block_energy_floor;
        for (int k = 0; k < block_features; ++k) {
          const int y = row - 1 + k / (2 * bins) * 2;
          const int x = column - 1 + k % 2 * 2;
          features[k] = lattices.has(y, x) ? lattices.cells[lattices.at(face * bins + k / 2 % bins, y, x)] : 0;
          energy += features[k] * features[k];
        }
        const float first_norm = 1 / sqrtf(energy);
        energy = clipped_energy_floor;
        for (float& feature : features) {
          feature = fminf(feature * first_norm, float{block_ceiling});
          energy += feature * feature;
        }
        const float second_norm = feature_unit / sqrtf(energy);
        const auto stored = [&](int k) { return static_cast<std::int16_t>(rintf(features[k] * second_norm)); };
        for (int pair = 0; pair < block_pairs; ++pair)
          lattices.blocks[lattices.at(face * block_pairs + pair, row, column)] = {stored(2 * pair),
                                                                                  stored(2 * pair + 1)};
      });
}
