#include "faces/kernels/stages.hpp"

#include "dpm/scratch.hpp"
#include "engine/exec.hpp"
#include "faces/kernels/formulas.hpp"

namespace tessera::faces {
namespace portable {

using engine::Exec;
/// A group is small enough for its items to be counted in an `int`, which a GPU divides much faster.
using Items = Kokkos::RangePolicy<Exec, Kokkos::IndexType<int>>;

using engine::View;

using Teams = Kokkos::TeamPolicy<Exec>;
using Team = Teams::member_type;
template <class T>
using Scratch = Kokkos::View<T*, Exec::scratch_memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

/// A GPU's fast memory is level 0. On a core both levels are alike, but that one is limited to 32 KiB.
constexpr int scratch_level = engine::on_host ? 1 : 0;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION Scratch<T> take_scratch(const Team& team, int count) {
  return Scratch<T>(team.team_scratch(int{scratch_level}), count);
}

/// On a GPU a team has at least `threads`. A core is a team by itself.
Teams teams_of(const Exec& exec, int count, int threads, std::size_t scratch_bytes) {
  Teams teams(exec, count, engine::on_host ? 1 : static_cast<int>(round_up(threads, Teams::vector_length_max())));
  return teams.set_scratch_size(scratch_level, Kokkos::PerTeam(scratch_bytes));
}

/// Values that a GPU thread loads with one instruction.
struct alignas(16) Four {
  KOKKOS_FORCEINLINE_FUNCTION void add(float factor, Four other) {
    TESSERA_UNROLL for (int i = 0; i < 4; ++i) at[i] += factor * other.at[i];
  }

  float at[4];
};

View<const Four*> fours_of(const float* values, int count) {
  return View<const Four*>(reinterpret_cast<const Four*>(values), count / 4);
}

/// A group's arrays, each as one run of values.
struct GroupViews {
  GroupViews(const Group& group)
      : faces(group.faces),
        levels(group.levels),
        pixels(group.pixels, group.pixel_count),
        crops(group.crops, faces * levels),
        fits(group.fits, faces),
        map_corners(group.map_corners, faces * point_count),
        maps(group.maps, faces * point_count * map_size + map_slack),
        windows(group.windows, faces * point_count * window_cells),
        confidences(group.confidences, faces * point_count),
        points(group.points, faces * point_count),
        inputs(group.inputs, faces * regressor_inputs) {}

  int faces;
  int levels;
  View<const std::uint8_t*> pixels;
  View<const Crop*> crops;
  View<Fit*> fits;
  View<Node*> map_corners;
  View<float*> maps;
  View<float*> windows;
  View<float*> confidences;
  View<Point*> points;
  View<float*> inputs;
};

#include "faces/kernels/portable_hog.inl"

void register_faces(const Exec& exec, const GroupViews& group) {
  Kokkos::parallel_for(
      "faces::register", Items(exec, 0, group.faces),
      KOKKOS_LAMBDA(int face) { group.fits[face].move_to(group.fits[face].own_frame()); });
}

void place_maps(const Exec& exec, const LevelTables& level, const GroupViews& group, View<int*> views) {
  Kokkos::parallel_for(
      "faces::map_corners", Items(exec, 0, group.faces * point_count), KOKKOS_LAMBDA(int item) {
        const auto& shape = group.fits[item / point_count].shape;
        const auto point = Projection(shape)(deformed_vertex(level.basis, shape, item % point_count));
        group.map_corners[item] = map_corner(level.registration, point);
        if (item % point_count == 0) views[item / point_count] = view_of(*level.yaw_weights, shape);
      });
}

/// A thread takes the rows of one column of a map that lie a patch's step apart, since they share blocks.
void respond(const Exec& exec, const LevelTables& level, const GroupViews& group, const Lattices& lattices,
             View<int*> views) {
  constexpr int own_rows = map_side / patch_step;
  constexpr int map_threads = patch_step * map_side;
  const View<const Expert*> experts(level.experts, view_count * point_count);
  Kokkos::parallel_for(
      "faces::responses", Items(exec, 0, group.faces * point_count * map_threads), KOKKOS_LAMBDA(int item) {
        const int map = item / map_threads;
        const int first_row = item % map_threads / map_side;
        const int column = item % map_side;
        const int face = map / point_count;
        const auto& expert = experts[views[face] * point_count + map % point_count];
        const auto corner = group.map_corners[map];
        int sums[own_rows] = {};
        for (int quad = 0; quad < block_quads; ++quad) {
          TESSERA_UNROLL for (int block = 0; block < (own_rows + patch_side - 1) * patch_side; ++block) {
            const int y = corner.y + first_row - patch_reach + block / patch_side * patch_step;
            const int x = corner.x + column - patch_reach + block % patch_side * patch_step;
            FeatureQuad features{};
            if (lattices.has(y, x)) features = lattices.blocks[lattices.at(face * block_quads + quad, y, x)];
            TESSERA_UNROLL for (int row = 0; row < own_rows; ++row) {
              const int in_patch = block - row * patch_side;
              if (in_patch < 0 || in_patch >= patch_side * patch_side) continue;
              TESSERA_UNROLL for (int pair = 0; pair < 2; ++pair) {
                const auto weights = expert.weights[in_patch * block_pairs + 2 * quad + pair];
                sums[row] += features.pairs[pair].left * weights.left + features.pairs[pair].right * weights.right;
              }
            }
          }
        }
        TESSERA_UNROLL for (int row = 0; row < own_rows; ++row) {
          const float log_odds = expert.gain * static_cast<float>(sums[row]) + expert.constant;
          group.maps[map * map_size + (first_row + row * patch_step) * map_pitch + window_side + column] =
              1 / (1 + expf(bounded(-log_odds, -max_log_odds, max_log_odds)));
        }
      });
}

void look_up(const Exec& exec, int faces, const Lattices& lattices, View<const Node*> nodes,
             View<FeaturePair*> patches) {
  const int count = nodes.extent_int(0) / faces;
  Kokkos::parallel_for(
      "faces::patches", Items(exec, 0, faces * count * patch_pairs), KOKKOS_LAMBDA(int item) {
        const int patch = item / patch_pairs;
        const int block = item % patch_pairs / block_pairs;
        const int y = nodes[patch].y - patch_reach + block / patch_side * patch_step;
        const int x = nodes[patch].x - patch_reach + block % patch_side * patch_step;
        const int plane = patch / count * block_quads + item % block_pairs / 2;
        patches[item] = lattices.has(y, x) ? lattices.blocks[lattices.at(plane, y, x)].pairs[item % 2] : FeaturePair{};
      });
}

/// A team for each face.
void cut_windows(const Exec& exec, const LevelTables& level, const GroupViews& group) {
  // A last row holds the sums of a window's columns, and also puts neighbouring windows in different banks.
  constexpr int pitch = window_cells + window_side;
  constexpr int columns = point_count * window_side;
  const View<const float*> basis(level.basis, basis_size);
  const auto bytes = Scratch<float>::shmem_size(basis_pitch) + Scratch<Node>::shmem_size(point_count) +
                     Scratch<Point>::shmem_size(point_count) + Scratch<float>::shmem_size(point_count * pitch) +
                     Scratch<float>::shmem_size(point_count);
  Kokkos::parallel_for(
      "faces::windows", teams_of(exec, group.faces, columns / 2, bytes), KOKKOS_LAMBDA(const Team& team) {
        const auto vertices = take_scratch<float>(team, basis_pitch);
        const auto firsts = take_scratch<Node>(team, point_count);
        const auto onwards = take_scratch<Point>(team, point_count);
        const auto windows = take_scratch<float>(team, point_count * pitch);
        const auto gains = take_scratch<float>(team, point_count);
        const auto& shape = group.fits[team.league_rank()].shape;
        const int first_map = team.league_rank() * point_count;
        const auto for_each = [&](int count, const auto& work) {
          for (int i = team.team_rank(); i < count; i += team.team_size()) work(i);
          team.team_barrier();
        };
        for_each(basis_pitch, [&](int i) {
          float sum = basis[i];
          TESSERA_UNROLL for (int mode = 0; mode < mode_count; ++mode) sum +=
              shape[parameter::first_mode + mode] * basis[(1 + mode) * basis_pitch + i];
          vertices[i] = sum;
        });
        for_each(point_count, [&](int point) {
          const auto at = group.points[first_map + point] = Projection(shape)(vertex_of(vertices.data(), 0, point));
          const WindowPlace place(level.registration, at, group.map_corners[first_map + point]);
          firsts[point] = place.first;
          onwards[point] = place.onward;
        });
        for_each(columns, [&](int i) {
          const int point = i / window_side;
          const int column = i % window_side;
          const auto first = firsts[point];
          const auto onward = onwards[point];
          const auto along = [&](int y) {
            if (y < 0 || y >= map_side) return 0.0F;
            const int cell = (first_map + point) * map_size + y * map_pitch + window_side + first.x + column;
            return group.maps[cell] + onward.x * (group.maps[cell + 1] - group.maps[cell]);
          };
          float lines[window_side + 1];
          TESSERA_UNROLL for (int row = 0; row <= window_side; ++row) lines[row] = along(first.y + row);
          float sum = 0;
          TESSERA_UNROLL for (int row = 0; row < window_side; ++row) sum +=
              windows[point * pitch + row * window_side + column] =
                  lines[row] + onward.y * (lines[row + 1] - lines[row]);
          windows[point * pitch + window_cells + column] = sum;
        });
        for_each(point_count, [&](int point) {
          float sum = window_floor;
          for (int column = 0; column < window_side; ++column) sum += windows[point * pitch + window_cells + column];
          gains[point] = 1 / sum;
          group.confidences[first_map + point] = middle_of(&windows[point * pitch]);
        });
        for_each(point_count * window_cells, [&](int i) {
          const int point = i / window_cells;
          group.windows[first_map * window_cells + i] = windows[point * pitch + i % window_cells] * gains[point];
        });
      });
}

/// A thread takes four inputs. Its neighbours have the same point of other faces, and so the same weights.
void project(const Exec& exec, const LevelTables& level, const GroupViews& group) {
  constexpr int point_fours = atom_count / 4;
  const auto dictionary = fours_of(level.dictionary, point_count * window_cells * atom_count);
  const auto windows = fours_of(group.windows.data(), group.faces * point_count * window_cells);
  Kokkos::parallel_for(
      "faces::project", Items(exec, 0, group.faces * regressor_inputs / 4), KOKKOS_LAMBDA(int item) {
        const int face = item / point_fours % group.faces;
        const int point = item / point_fours / group.faces;
        const int first = point * atom_count + item % point_fours * 4;
        Four sums{};
        if (point < point_count) {
          TESSERA_UNROLL for (int cell = 0; cell < window_cells; cell += 4) {
            const Four cells = windows[((face * point_count + point) * window_cells + cell) / 4];
            TESSERA_UNROLL for (int i = 0; i < 4; ++i)
                sums.add(cells.at[i], dictionary[(point * window_cells + cell + i) * point_fours + item % point_fours]);
          }
        } else {
          TESSERA_UNROLL for (int i = 0; i < 4; ++i) sums.at[i] =
              group.fits[face].shape[first - point_count * atom_count + i];
        }
        TESSERA_UNROLL for (int i = 0; i < 4; ++i) group.inputs[face * regressor_inputs + first + i] = sums.at[i];
      });
}

/// A team takes a few faces, which share each weight that is loaded, and its threads take slices of the inputs.
void regress(const Exec& exec, View<const float*> regressor, const GroupViews& group) {
  constexpr int team_faces = 4;
  constexpr int slices = 32;
  constexpr int slice_inputs = regressor_inputs / slices;
  constexpr int fours = parameter_count / 4;
  static_assert(slices * slice_inputs == regressor_inputs);
  const auto weights = fours_of(regressor.data(), regressor_size);
  const auto teams = teams_of(exec, static_cast<int>(divide_up(group.faces, team_faces)), slices * fours,
                              Scratch<Four>::shmem_size(team_faces * slices * fours));
  Kokkos::parallel_for(
      "faces::regress", teams, KOKKOS_LAMBDA(const Team& team) {
        const auto parts = take_scratch<Four>(team, team_faces * slices * fours);
        const int first_face = team.league_rank() * team_faces;
        for (int item = team.team_rank(); item < slices * fours; item += team.team_size()) {
          Four sums[team_faces] = {};
          TESSERA_UNROLL for (int k = 0; k < slice_inputs; ++k) {
            const int input = item / fours * slice_inputs + k;
            const Four own = weights[input * fours + item % fours];
            TESSERA_UNROLL for (int i = 0; i < team_faces; ++i) sums[i].add(
                group.inputs[Kokkos::min(first_face + i, group.faces - 1) * regressor_inputs + input], own);
          }
          TESSERA_UNROLL for (int i = 0; i < team_faces; ++i) parts[i * slices * fours + item] = sums[i];
        }
        team.team_barrier();
        const int outputs = Kokkos::min(int{team_faces}, group.faces - first_face) * parameter_count;
        for (int item = team.team_rank(); item < outputs; item += team.team_size()) {
          const int face = item / parameter_count;
          const int output = item % parameter_count;
          float sum = regressor[regressor_inputs * parameter_count + output];
          for (int slice = 0; slice < slices; ++slice)
            sum += parts[(face * slices + slice) * fours + output / 4].at[output % 4];
          group.fits[first_face + face].shape[output] += sum;
        }
      });
}

void shift_means(const Exec& exec, const LevelTables& level, const Group& group, int iteration) {
  const View<ShapeEquations*> equations(group.equations, group.faces);
  const View<Fit*> fits(group.fits, group.faces);
  Kokkos::parallel_for(
      "faces::mean_shifts", Items(exec, 0, group.faces * point_count),
      KOKKOS_LAMBDA(int item) { add_mean_shift(level, group, iteration, item / point_count, item % point_count); });
  Kokkos::parallel_for(
      "faces::normal_equations", Items(exec, 0, group.faces * parameter_count), KOKKOS_LAMBDA(int item) {
        const int face = item / parameter_count;
        equations[face].sum_row(fits[face].shape, item % parameter_count);
      });
  Kokkos::parallel_for(
      "faces::solve", Items(exec, 0, group.faces),
      KOKKOS_LAMBDA(int face) { equations[face].solve_and_move(fits[face].shape); });
}

template <class T>
View<T*> reserved(dpm::Scratch<T>& scratch, Index count) {
  return View<T*>(scratch.reserve(count), count);
}

class PortableStages : public Stages {
 public:
  explicit PortableStages(const Exec& exec) : exec_(exec) {}

  void register_faces(const Group& group) override { portable::register_faces(exec_, group); }

  void respond(const LevelTables& level, const Group& group) override {
    const auto views = reserved(views_, group.faces);
    place_maps(exec_, level, group, views);
    portable::respond(exec_, level, group, describe(level, group), views);
  }

  void look_up(const LevelTables& level, const Group& group, std::span<const Node> nodes,
               std::span<FeaturePair> patches) override {
    portable::look_up(exec_, group.faces, describe(level, group), engine::view_of(nodes), engine::view_of(patches));
  }

  void cut_windows(const LevelTables& level, const Group& group) override {
    portable::cut_windows(exec_, level, group);
  }

  void project(const LevelTables& level, const Group& group) override { portable::project(exec_, level, group); }
  void regress(std::span<const float> regressor, const Group& group) override {
    portable::regress(exec_, engine::view_of(regressor), group);
  }
  void shift_means(const LevelTables& level, const Group& group, int iteration) override {
    portable::shift_means(exec_, level, group, iteration);
  }

 private:
  Lattices describe(const LevelTables& level, const Group& group) {
    const int side = level.registration.side_px;
    const int nodes = level.registration.nodes();
    const Index all_nodes = Index{group.faces} * nodes * nodes;
    const Lattices lattices{side, nodes, reserved(cells_, all_nodes * bins),
                            reserved(blocks_, all_nodes * block_quads)};
    count_votes(exec_, level, group, lattices);
    normalise(exec_, group.faces, lattices);
    return lattices;
  }

  const Exec& exec_;
  dpm::Scratch<float> cells_{"faces::cells"};
  dpm::Scratch<FeatureQuad> blocks_{"faces::blocks"};
  dpm::Scratch<int> views_{"faces::views"};
};

}  // namespace portable

bool runs_simd_stages(const engine::Device& device) { return engine::runs_simd_twin(device); }

std::unique_ptr<Stages> portable_stages(engine::Device& device) {
  return std::make_unique<portable::PortableStages>(engine::exec_of(device));
}

}  // namespace tessera::faces
