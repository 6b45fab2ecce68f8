// Part of stages.cpp: the dense HOG of registered faces.

/// Two pairs, which a GPU thread loads with one instruction.
struct alignas(8) FeatureQuad {
  FeaturePair pairs[2];
};
constexpr int block_quads = block_pairs / 2;

struct Lattices {
  int side_px;
  int nodes;
  View<float*> cells;         ///< (face, bin, y, x)
  View<FeatureQuad*> blocks;  ///< (face, quad, y, x)

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool has(int y, int x) const {
    return y >= 0 && x >= 0 && y < nodes && x < nodes;
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int at(int plane, int y, int x) const { return (plane * nodes + y) * nodes + x; }
};

/// A team makes the cells of so many rows of nodes, from the rows of pixels that vote for them.
constexpr int band_nodes = 4;
constexpr int band_px = band_nodes * cell_px / 2;
constexpr int voters_above = cell_px - 1;
constexpr int band_voters = voters_above + ((band_nodes - 1) * cell_px + 1) / 2 + cell_px;

/// Of a vote from `pixel` for `node`; not positive if that is out of reach.
KOKKOS_FORCEINLINE_FUNCTION float share_of(int pixel, int node) {
  return 1 - fabsf(static_cast<float>(pixel) - static_cast<float>(node) * node_px) * (1.0F / cell_px);
}

KOKKOS_FORCEINLINE_FUNCTION float interpolate(const View<const std::uint8_t*>& pixels, const Crop& crop, Point at) {
  const float x = bounded(at.x, 0, static_cast<float>(crop.columns - 1));
  const float y = bounded(at.y, 0, static_cast<float>(crop.rows - 1));
  const auto left = static_cast<int>(x);
  const auto top = static_cast<int>(y);
  const auto along = [&](int line) {
    const Index start = crop.first_pixel + Index{line} * crop.columns;
    const int first = pixels[start + left];
    const int second = pixels[start + Kokkos::min(left + 1, crop.columns - 1)];
    return static_cast<float>(first) + (x - static_cast<float>(left)) * static_cast<float>(second - first);
  };
  const float upper = along(top);
  return upper + (y - static_cast<float>(top)) * (along(Kokkos::min(top + 1, crop.rows - 1)) - upper);
}

/// Sums the votes of column `x` for each row of the band's nodes. `pixels` start a row above the first voter, `top`.
KOKKOS_FORCEINLINE_FUNCTION void sum_column(const Scratch<float>& pixels, int side, int top, int x,
                                            const Scratch<float>& column_sums) {
  float sums[band_nodes][bins] = {};
  TESSERA_UNROLL for (int line = 0; line < band_voters; ++line) {
    const int y = top + line;
    if (y <= 0 || x == 0 || y >= side - 1 || x == side - 1) continue;
    const int at = (line + 1) * side + x;
    const float across = pixels[at + 1] - pixels[at - 1];
    const float down = pixels[at + side] - pixels[at - side];
    const float ratio = (fabsf(across) - fabsf(down)) / (fabsf(across) + fabsf(down) + tiny);
    const float square = ratio * ratio;
    const float acute = bins / 4.0F - ratio * (arctangent_1 + square * (arctangent_3 + square * arctangent_5));
    const float angle = across * down < 0 ? bins - acute : acute;
    const float magnitude = sqrtf(across * across + down * down);
    TESSERA_UNROLL for (int bin = 0; bin < bins; ++bin) {
      // The angle `bins` is that of bin 0 again.
      const float away = bin == 0 ? fminf(angle, bins - angle) : fabsf(angle - static_cast<float>(bin));
      const float vote = fmaxf(0, magnitude - magnitude * away);
      TESSERA_UNROLL for (int row = 0; row < band_nodes; ++row) {
        if (const float share = share_of(line - voters_above, row); share > 0) sums[row][bin] += share * vote;
      }
    }
  }
  TESSERA_UNROLL for (int i = 0; i < band_nodes * bins; ++i) column_sums[i * side + x] = sums[i / bins][i % bins];
}

void count_votes(const Exec& exec, const LevelTables& level, const GroupViews& group, const Lattices& lattices) {
  const int side = lattices.side_px;
  const int bands = lattices.nodes / band_nodes;
  const int pixel_count = (band_voters + 2) * side;
  const int sum_count = band_nodes * bins * side;
  Kokkos::parallel_for(
      "faces::cells",
      teams_of(exec, group.faces * bands, side,
               Scratch<float>::shmem_size(pixel_count) + Scratch<float>::shmem_size(sum_count)),
      KOKKOS_LAMBDA(const Team& team) {
        const auto pixels = take_scratch<float>(team, pixel_count);
        const auto column_sums = take_scratch<float>(team, sum_count);
        const int face = team.league_rank() / bands;
        const int band = team.league_rank() % bands;
        const int top = band * band_px - voters_above;
        const auto crop = group.crops[face * group.levels + level.index];
        const Warp warp(group.fits[face].frame, level.registration, crop);
        for (int x = team.team_rank(); x < side; x += team.team_size()) {
          TESSERA_UNROLL for (int line = 0; line < band_voters + 2; ++line) {
            const auto turned = warp.turn({static_cast<float>(x), static_cast<float>(top - 1 + line)});
            pixels[line * side + x] =
                interpolate(group.pixels, crop, {warp.origin.x + turned.x, warp.origin.y + turned.y});
          }
        }
        team.team_barrier();
        for (int x = team.team_rank(); x < side; x += team.team_size()) sum_column(pixels, side, top, x, column_sums);
        team.team_barrier();
        for (int node = team.team_rank(); node < band_nodes * lattices.nodes; node += team.team_size()) {
          const int row = node / lattices.nodes;
          const int column = node % lattices.nodes;
          float sums[bins] = {};
          const int end = Kokkos::min(side, (column * cell_px + 1) / 2 + cell_px);
          for (int x = Kokkos::max(0, column * cell_px / 2 - voters_above); x < end; ++x) {
            TESSERA_UNROLL for (int bin = 0; bin < bins; ++bin) sums[bin] +=
                share_of(x, column) * column_sums[(row * bins + bin) * side + x];
          }
          TESSERA_UNROLL for (int bin = 0; bin < bins; ++bin)
              lattices.cells[lattices.at(face * bins + bin, band * band_nodes + row, column)] = sums[bin];
        }
      });
}

void normalise(const Exec& exec, int faces, const Lattices& lattices) {
  const int side = lattices.nodes;
  Kokkos::parallel_for(
      "faces::blocks", Items(exec, 0, faces * side * side), KOKKOS_LAMBDA(int item) {
        const int face = item / (side * side);
        const int row = item / side % side;
        const int column = item % side;
        float features[block_features];
        float energy = block_energy_floor;
        TESSERA_UNROLL for (int k = 0; k < block_features; ++k) {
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
        TESSERA_UNROLL for (int k = 0; k < block_features; k += 4) {
          lattices.blocks[lattices.at(face * block_quads + k / 4, row, column)] = {
              {{stored(k), stored(k + 1)}, {stored(k + 2), stored(k + 3)}}};
        }
      });
}
