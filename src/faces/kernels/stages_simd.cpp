#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <vector>

#include "faces/kernels/formulas.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "faces/kernels/stages_simd.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::faces::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Short = hn::CappedTag<float, window_side>;
constexpr int lanes = static_cast<int>(hn::MaxLanes(Floats()));
constexpr int short_lanes = static_cast<int>(hn::MaxLanes(Short()));
template <class T>
using Aligned = hwy::AlignedFreeUniquePtr<T[]>;

template <class Vector>
HWY_INLINE Vector between(Vector first, Vector second, Vector onward) {
  return hn::MulAdd(second - first, onward, first);
}

#include "faces/kernels/simd_hog.inl"

void place_points(const float* basis, const Shape& shape, Point* points) {
  const Floats tag;
  constexpr int vectors = padded_points / 16;
  HWY_ALIGN float vertices[basis_pitch];
  for (int first = 0; first < basis_pitch; first += vectors * lanes) {
    hn::Vec<Floats> sums[vectors];
    for (int i = 0; i < vectors; ++i) sums[i] = hn::LoadU(tag, basis + first + i * lanes);
    for (int mode = 0; mode < mode_count; ++mode) {
      const auto weight = hn::Set(tag, shape[parameter::first_mode + mode]);
      const float* row = basis + (1 + mode) * basis_pitch + first;
      for (int i = 0; i < vectors; ++i) sums[i] = hn::MulAdd(hn::LoadU(tag, row + i * lanes), weight, sums[i]);
    }
    for (int i = 0; i < vectors; ++i) hn::Store(sums[i], tag, vertices + first + i * lanes);
  }
  const Projection project(shape);
  for (int point = 0; point < point_count; ++point) points[point] = project(vertex_of(vertices, 0, point));
}

/// To a few parts in a million, with half the operations of an exact one.
HWY_INLINE hn::Vec<Floats> logistic(hn::Vec<Floats> log_odds) {
  const Floats tag;
  const auto limit = hn::Set(tag, max_log_odds);
  const auto power = hn::Clamp(log_odds, hn::Neg(limit), limit) * hn::Set(tag, -std::numbers::log2e_v<float>);
  const auto whole = hn::Round(power);
  const auto rest = power - whole;
  auto odds = hn::Set(tag, 0.00133336F);
  for (const float term : {0.00961813F, 0.05550411F, 0.24022651F, 0.69314718F, 1.0F})
    odds = hn::MulAdd(odds, rest, hn::Set(tag, term));
  odds = hn::BitCast(tag, hn::BitCast(Ints(), odds) + hn::ShiftLeft<23>(hn::ConvertTo(Ints(), whole)));
  return hn::Set(tag, 1) / (hn::Set(tag, 1) + odds);
}

/// Where a vector spans a map's row and the patches' reach, the blocks of both columns of a patch come from one load.
constexpr int columns_at_once = lanes >= map_side + 2 * patch_reach ? patch_side : 1;

/// For the lanes from `corner`, the products with some columns of the patch. A row of blocks is loaded once for all the
/// rows of the map that see it.
HWY_INLINE void correlate(const std::int32_t* corner, const FeaturePair* weights, std::int32_t* products) {
  const Ints ints;
  const hn::Repartition<std::int16_t, Ints> halves;
  hn::Vec<Ints> sums[columns_at_once * map_side];
  hn::Vec<Ints> spills[columns_at_once * map_side];  // only where the instruction set keeps two sums
#pragma GCC unroll 24
  for (int i = 0; i < columns_at_once * map_side; ++i) sums[i] = spills[i] = hn::Zero(ints);
#pragma GCC unroll 1
  for (int pair = 0; pair < block_pairs; ++pair, corner += Lattice::pair_pitch) {
#pragma GCC unroll 16
    for (int line = 0; line < map_side + 2 * patch_reach; ++line) {
      const auto features = hn::BitCast(halves, hn::LoadU(ints, corner + line * Lattice::block_row_pitch));
#pragma GCC unroll 4
      for (int block = 0; block < columns_at_once * patch_side; ++block) {
        const int row = block / columns_at_once;
        const int column = block % columns_at_once;
        const int y = line - row * patch_step;
        if (y < 0 || y >= map_side) continue;
        const auto both = std::bit_cast<std::int32_t>(weights[(row * patch_side + column) * block_pairs + pair]);
        auto& sum = sums[column * map_side + y];
        sum = hn::ReorderWidenMulAccumulate(ints, features, hn::BitCast(halves, hn::Set(ints, both)), sum,
                                            spills[column * map_side + y]);
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < columns_at_once * map_side; ++i)
    hn::Store(hn::RearrangeToOddPlusEven(sums[i], spills[i]), ints, products + i * lanes);
}

void compute_map(const Lattice& lattice, const Expert& expert, Node corner, float* map) {
  const Floats tag;
  const Ints ints;
  HWY_ALIGN std::int32_t products[(patch_side * map_side + 1) * lanes];
  hn::Store(hn::Zero(ints), ints, products + patch_side * map_side * lanes);
  for (int x = 0; x < map_side; x += lanes) {
    for (int column = 0; column < patch_side; column += columns_at_once) {
      correlate(lattice.block(corner.y - patch_reach, corner.x + x - patch_reach + column * patch_step),
                expert.weights + column * block_pairs, products + column * map_side * lanes);
    }
    for (int y = 0; y < map_side; ++y) {
      auto sum = hn::Zero(ints);
      for (int column = 0; column < patch_side; ++column)
        sum += hn::LoadU(ints, products + (column * map_side + y) * lanes + column % columns_at_once * patch_step);
      const auto log_odds =
          hn::MulAdd(hn::ConvertTo(tag, sum), hn::Set(tag, expert.gain), hn::Set(tag, expert.constant));
      hn::StoreU(hn::IfThenElseZero(hn::FirstN(tag, map_side - x), logistic(log_odds)), tag,
                 map + y * map_pitch + window_side + x);
    }
  }
}

/// Returns the point's confidence.
HWY_INLINE float cut_window(const float* map, const WindowPlace& place, float* window) {
  const Short tag;
  const auto across = hn::Set(tag, place.onward.x);
  const auto down = hn::Set(tag, place.onward.y);
  auto sum = hn::Zero(tag);
  for (int x = 0; x < window_side; x += short_lanes) {
    const auto along = [&](int y) HWY_ATTR {
      if (y < 0 || y >= map_side) return hn::Zero(tag);
      const float* cells = map + y * map_pitch + window_side + place.first.x + x;
      return between(hn::LoadU(tag, cells), hn::LoadU(tag, cells + 1), across);
    };
    auto upper = along(place.first.y);
#pragma GCC unroll 8
    for (int y = 0; y < window_side; ++y) {
      const auto lower = along(place.first.y + y + 1);
      const auto cells = between(upper, lower, down);
      hn::StoreU(cells, tag, window + y * window_side + x);
      sum += cells;
      upper = lower;
    }
  }
  const float confidence = middle_of(window);
  const auto gain = hn::Set(tag, 1) / (hn::SumOfLanes(tag, sum) + hn::Set(tag, window_floor));
  for (int cell = 0; cell < window_cells; cell += short_lanes)
    hn::StoreU(hn::LoadU(tag, window + cell) * gain, tag, window + cell);
  return confidence;
}

/// `outputs(face) += inputs(face) * weights`, where `weights` is (depth, width). Each sum runs in the order of the
/// depth, however many faces there are.
template <int faces, int width>
HWY_INLINE void multiply_add(const float* inputs, Index input_pitch, int depth, const float* weights, float* outputs,
                             Index output_pitch) {
  const Floats tag;
  constexpr int vectors = std::min(width / lanes, lanes == 16 ? 4 : 2);
  for (int first = 0; first < width; first += vectors * lanes) {
    hn::Vec<Floats> sums[faces * vectors];
    const auto output = [&](int i) { return outputs + i / vectors * output_pitch + first + i % vectors * lanes; };
#pragma GCC unroll 24
    for (int i = 0; i < faces * vectors; ++i) sums[i] = hn::LoadU(tag, output(i));
    for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 24
      for (int i = 0; i < faces * vectors; ++i) {
        sums[i] = hn::MulAdd(hn::Set(tag, inputs[i / vectors * input_pitch + k]),
                             hn::LoadU(tag, weights + k * width + first + i % vectors * lanes), sums[i]);
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < faces * vectors; ++i) hn::StoreU(sums[i], tag, output(i));
  }
}

template <int width>
void multiply_add(int faces, const float* inputs, Index input_pitch, int depth, const float* weights, float* outputs,
                  Index output_pitch) {
  if (faces == simd_group_faces)
    return multiply_add<simd_group_faces, width>(inputs, input_pitch, depth, weights, outputs, output_pitch);
  for (int face = 0; face < faces; ++face)
    multiply_add<1, width>(inputs + face * input_pitch, 0, depth, weights, outputs + face * output_pitch, 0);
}

class SimdStages : public Stages {
 public:
  void register_faces(const Group& group) override {
    for (Fit* fit = group.fits; fit < group.fits + group.faces; ++fit) fit->move_to(fit->own_frame());
  }

  void respond(const LevelTables& level, const Group& group) override {
    for (int face = 0; face < group.faces; ++face) {
      const auto& lattice = describe(level, group, face);
      const auto& shape = group.fits[face].shape;
      place_points(level.basis, shape, group.points + face * point_count);
      const Expert* expert = level.experts + view_of(*level.yaw_weights, shape) * point_count;
      for (int map = face * point_count; map < (face + 1) * point_count; ++map) {
        group.map_corners[map] = map_corner(level.registration, group.points[map]);
        compute_map(lattice, *expert++, group.map_corners[map], group.maps + map * map_size);
      }
    }
  }

  void look_up(const LevelTables& level, const Group& group, std::span<const Node> nodes,
               std::span<FeaturePair> patches) override {
    const int side = level.registration.nodes();
    const auto count = nodes.size() / group.faces;
    auto patch = patches.begin();
    for (int face = 0; face < group.faces; ++face) {
      const auto& lattice = describe(level, group, face);
      for (const auto node : nodes.subspan(face * count, count)) {
        for (int block = 0; block < patch_side * patch_side; ++block) {
          const std::int32_t* pairs =
              lattice.block(std::clamp(node.y - patch_reach + block / patch_side * patch_step, -1, side),
                            std::clamp(node.x - patch_reach + block % patch_side * patch_step, -1, side));
          for (int pair = 0; pair < block_pairs; ++pair)
            *patch++ = std::bit_cast<FeaturePair>(pairs[pair * Lattice::pair_pitch]);
        }
      }
    }
  }

  void cut_windows(const LevelTables& level, const Group& group) override {
    for (int face = 0; face < group.faces; ++face)
      place_points(level.basis, group.fits[face].shape, group.points + face * point_count);
    for (int map = 0; map < group.faces * point_count; ++map) {
      const WindowPlace place(level.registration, group.points[map], group.map_corners[map]);
      group.confidences[map] = cut_window(group.maps + map * map_size, place, group.windows + map * window_cells);
    }
  }

  void project(const LevelTables& level, const Group& group) override {
    for (int face = 0; face < group.faces; ++face) {
      float* shape = std::fill_n(group.inputs + face * regressor_inputs, point_count * atom_count, 0.0F);
      std::ranges::copy(group.fits[face].shape.values, shape);
    }
    for (int point = 0; point < point_count; ++point) {
      multiply_add<atom_count>(group.faces, group.windows + point * window_cells, point_count * window_cells,
                               window_cells, level.dictionary + point * window_cells * atom_count,
                               group.inputs + point * atom_count, regressor_inputs);
    }
  }

  void regress(std::span<const float> regressor, const Group& group) override {
    float steps[simd_group_faces * parameter_count];
    for (int face = 0; face < group.faces; ++face)
      std::copy_n(&regressor[regressor_inputs * parameter_count], parameter_count, steps + face * parameter_count);
    multiply_add<parameter_count>(group.faces, group.inputs, regressor_inputs, regressor_inputs, regressor.data(),
                                  steps, parameter_count);
    for (int face = 0; face < group.faces; ++face) {
      for (int i = 0; i < parameter_count; ++i) group.fits[face].shape[i] += steps[face * parameter_count + i];
    }
  }

  void shift_means(const LevelTables& level, const Group& group, int iteration) override {
    for (int face = 0; face < group.faces; ++face) {
      auto& shape = group.fits[face].shape;
      for (int point = 0; point < point_count; ++point) add_mean_shift(level, group, iteration, face, point);
      for (int row = 0; row < parameter_count; ++row) group.equations[face].sum_row(shape, row);
      group.equations[face].solve_and_move(shape);
    }
  }

 private:
  const Lattice& describe(const LevelTables& level, const Group& group, int face) {
    const int side = level.registration.side_px;
    auto& lattice = lattices_.try_emplace(side, side).first->second;
    const auto& crop = group.crops[face * group.levels + level.index];
    lattice.describe({group.fits[face].frame, level.registration, crop}, crop, group.pixels + crop.first_pixel);
    return lattice;
  }

  std::map<int, Lattice> lattices_;
};

Stages* new_stages() { return new SimdStages; }

}  // namespace tessera::faces::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::faces {
namespace simd {
HWY_EXPORT(new_stages);
}

std::unique_ptr<Stages> simd_stages() {
  using namespace simd;
  return std::unique_ptr<Stages>(HWY_DYNAMIC_DISPATCH(new_stages)());
}

}  // namespace tessera::faces
#endif
