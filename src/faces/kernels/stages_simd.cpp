#include <algorithm>
#include <array>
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

/// The blocks under a row of a map span so many nodes. The first `map_side` of them meet the weights of a patch's left
/// column, and the last `map_side` those of its right.
constexpr int span_nodes = map_side + patch_step;
constexpr int product_count = lanes == span_nodes ? patch_side * lanes : patch_side * map_side;
static_assert(patch_side == 2 && patch_step == 4 && map_side == 12);

/// Which of a patch's columns the lanes of a vector of products take.
enum class Columns { left, right, both, right_then_left };

/// For the lanes from `corner`, the products with those columns, as (map row, `product_count`). A row of blocks is
/// loaded once for all the rows of the map that see it.
template <Columns columns>
HWY_INLINE void correlate(const std::int32_t* corner, const FeaturePair* weights, std::int32_t* products) {
  constexpr int sets = columns == Columns::both ? patch_side : 1;
  const Ints ints;
  const hn::Repartition<std::int16_t, Ints> halves;
  hn::Vec<Ints> sums[sets * map_side];
  hn::Vec<Ints> spills[sets * map_side];  // only where the instruction set keeps two sums
#pragma GCC unroll 24
  for (int i = 0; i < sets * map_side; ++i) sums[i] = spills[i] = hn::Zero(ints);
#pragma GCC unroll 1
  for (int pair = 0; pair < block_pairs; ++pair, corner += Lattice::pair_pitch) {
    hn::Vec<decltype(halves)> factors[sets * patch_side];
#pragma GCC unroll 4
    for (int i = 0; i < sets * patch_side; ++i) {
      const auto of = [&](int column) HWY_ATTR {
        return hn::Set(ints,
                       std::bit_cast<std::int32_t>(weights[(i / sets * patch_side + column) * block_pairs + pair]));
      };
      factors[i] =
          hn::BitCast(halves, columns == Columns::right_then_left ? hn::ConcatUpperLower(ints, of(0), of(1))
                                                                  : of(columns == Columns::right ? 1 : i % sets));
    }
#pragma GCC unroll 16
    for (int line = 0; line < span_nodes; ++line) {
      const auto features = hn::BitCast(halves, hn::LoadU(ints, corner + line * Lattice::block_row_pitch));
#pragma GCC unroll 4
      for (int i = 0; i < sets * patch_side; ++i) {
        const int y = line - i / sets * patch_step;
        if (y < 0 || y >= map_side) continue;
        const int own = y * sets + i % sets;
        sums[own] = hn::ReorderWidenMulAccumulate(ints, features, factors[i], sums[own], spills[own]);
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < sets * map_side; ++i)
    hn::Store(hn::RearrangeToOddPlusEven(sums[i], spills[i]), ints,
              products + i / sets * product_count + i % sets * lanes);
}

void compute_map(const Lattice& lattice, const Expert& expert, Node corner, float* map) {
  const Floats tag;
  const Ints ints;
  HWY_ALIGN std::int32_t products[map_side * product_count];
  HWY_ALIGN std::int32_t sums[map_side * map_side];
  const std::int32_t* blocks = lattice.block(corner.y - patch_reach, corner.x - patch_reach);
  // The first product of each four cells of a row, with the left column and with the right.
  std::array<int, 3> lefts{0, 4, 8};
  std::array<int, 3> rights{12, 16, 20};
  if constexpr (lanes == span_nodes) {
    correlate<Columns::both>(blocks, expert.weights, products);
    rights = {20, 24, 28};
  } else if constexpr (lanes == 2 * patch_step) {
    correlate<Columns::left>(blocks, expert.weights, products);
    correlate<Columns::right_then_left>(blocks + patch_step, expert.weights, products + lanes);
    correlate<Columns::right>(blocks + lanes, expert.weights, products + 2 * lanes);
    std::swap(lefts[2], rights[0]);
  } else {
    for (int x = 0; x < map_side; x += lanes) {
      correlate<Columns::left>(blocks + x, expert.weights, products + x);
      correlate<Columns::right>(blocks + patch_step + x, expert.weights, products + map_side + x);
    }
  }
  const hn::FixedTag<std::int32_t, 4> four;
  for (int y = 0; y < map_side; ++y) {
    const std::int32_t* row = products + y * product_count;
    for (int i = 0; i < 3; ++i)
      hn::Store(hn::Load(four, row + lefts[i]) + hn::Load(four, row + rights[i]), four, sums + y * map_side + 4 * i);
  }
  HWY_ALIGN float cells[map_side * map_side];
  for (int i = 0; i < map_side * map_side; i += lanes) {
    const auto sum = hn::ConvertTo(tag, hn::Load(ints, sums + i));
    hn::Store(logistic(hn::MulAdd(sum, hn::Set(tag, expert.gain), hn::Set(tag, expert.constant))), tag, cells + i);
  }
  for (int y = 0; y < map_side; ++y)
    std::memcpy(map + y * map_pitch + window_side, cells + y * map_side, map_side * sizeof(float));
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
