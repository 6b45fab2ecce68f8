#include "faces/kernels/stages.hpp"

#include "dpm/scratch.hpp"
#include "engine/exec.hpp"
#include "faces/kernels/formulas.hpp"

namespace tessera::faces {
namespace portable {

using engine::Exec;
using Items = Kokkos::RangePolicy<Exec, Kokkos::IndexType<int>>;

using engine::View;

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

void place_points(const Exec& exec, const LevelTables& level, const GroupViews& group) {
  Kokkos::parallel_for(
      "faces::points", Items(exec, 0, group.faces * point_count), KOKKOS_LAMBDA(int item) {
        const auto& shape = group.fits[item / point_count].shape;
        group.points[item] = Projection(shape)(deformed_vertex(level.basis, shape, item % point_count));
      });
}

void respond(const Exec& exec, const LevelTables& level, const GroupViews& group, const Lattices& lattices,
             View<int*> views) {
  const View<const Expert*> experts(level.experts, view_count * point_count);
  Kokkos::parallel_for(
      "faces::map_corners", Items(exec, 0, group.faces * point_count), KOKKOS_LAMBDA(int item) {
        group.map_corners[item] = map_corner(level.registration, group.points[item]);
        const int face = item / point_count;
        if (item % point_count == 0) views[face] = view_of(*level.yaw_weights, group.fits[face].shape);
      });
  for_each_in_square(
      "faces::responses", exec, group.faces * point_count, map_side,
      KOKKOS_LAMBDA(int /*item*/, int map, int row, int column) {
        const int face = map / point_count;
        const auto& expert = experts[views[face] * point_count + map % point_count];
        const auto corner = group.map_corners[map];
        int sum = 0;
        for (int block = 0; block < patch_side * patch_side; ++block) {
          const int y = corner.y + row - patch_reach + block / patch_side * patch_step;
          const int x = corner.x + column - patch_reach + block % patch_side * patch_step;
          if (!lattices.has(y, x)) continue;
          for (int pair = 0; pair < block_pairs; ++pair) {
            const auto features = lattices.blocks[lattices.at(face * block_pairs + pair, y, x)];
            const auto weights = expert.weights[block * block_pairs + pair];
            sum += features.left * weights.left + features.right * weights.right;
          }
        }
        group.maps[map * map_size + row * map_pitch + window_side + column] =
            1 / (1 + expf(bounded(-expert.gain * sum - expert.constant, -max_log_odds, max_log_odds)));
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
        const int plane = patch / count * block_pairs + item % block_pairs;
        patches[item] = lattices.has(y, x) ? lattices.blocks[lattices.at(plane, y, x)] : FeaturePair{};
      });
}

void cut_windows(const Exec& exec, const LevelTables& level, const GroupViews& group, View<float*> gains) {
  for_each_in_square(
      "faces::windows", exec, group.faces * point_count, window_side,
      KOKKOS_LAMBDA(int item, int map, int row, int column) {
        const WindowPlace place(level.registration, group.points[map], group.map_corners[map]);
        const auto along = [&](int y) {
          if (y < 0 || y >= map_side) return 0.0F;
          const int cell = map * map_size + y * map_pitch + window_side + place.first.x + column;
          return group.maps[cell] + place.onward.x * (group.maps[cell + 1] - group.maps[cell]);
        };
        const float upper = along(place.first.y + row);
        group.windows[item] = upper + place.onward.y * (along(place.first.y + row + 1) - upper);
      });
  Kokkos::parallel_for(
      "faces::window_sums", Items(exec, 0, group.faces * point_count), KOKKOS_LAMBDA(int map) {
        float sum = window_floor;
        for (int cell = 0; cell < window_cells; ++cell) sum += group.windows[map * window_cells + cell];
        gains[map] = 1 / sum;
        group.confidences[map] = middle_of(&group.windows[map * window_cells]);
      });
  Kokkos::parallel_for(
      "faces::scale_windows", Items(exec, 0, group.faces * point_count * window_cells),
      KOKKOS_LAMBDA(int item) { group.windows[item] *= gains[item / window_cells]; });
}

void project(const Exec& exec, const LevelTables& level, const GroupViews& group) {
  const View<const float*> dictionary(level.dictionary, point_count * window_cells * atom_count);
  Kokkos::parallel_for(
      "faces::project", Items(exec, 0, group.faces * regressor_inputs), KOKKOS_LAMBDA(int item) {
        const int face = item / regressor_inputs;
        const int input = item % regressor_inputs;
        const int point = input / atom_count;
        if (point >= point_count) {
          group.inputs[item] = group.fits[face].shape[input - point_count * atom_count];
          return;
        }
        const int window = (face * point_count + point) * window_cells;
        const int atom = point * window_cells * atom_count + input % atom_count;
        float sum = 0;
        for (int cell = 0; cell < window_cells; ++cell)
          sum += group.windows[window + cell] * dictionary[atom + cell * atom_count];
        group.inputs[item] = sum;
      });
}

void regress(const Exec& exec, View<const float*> regressor, const GroupViews& group) {
  Kokkos::parallel_for(
      "faces::regress", Items(exec, 0, group.faces * parameter_count), KOKKOS_LAMBDA(int item) {
        const int inputs = item / parameter_count * regressor_inputs;
        const int output = item % parameter_count;
        float sum = regressor[regressor_inputs * parameter_count + output];
        for (int input = 0; input < regressor_inputs; ++input)
          sum += group.inputs[inputs + input] * regressor[input * parameter_count + output];
        group.fits[item / parameter_count].shape[item % parameter_count] += sum;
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
    place_points(exec_, level, group);
    portable::respond(exec_, level, group, describe(level, group), reserved(views_, group.faces));
  }

  void look_up(const LevelTables& level, const Group& group, std::span<const Node> nodes,
               std::span<FeaturePair> patches) override {
    portable::look_up(exec_, group.faces, describe(level, group), engine::view_of(nodes), engine::view_of(patches));
  }

  void cut_windows(const LevelTables& level, const Group& group) override {
    place_points(exec_, level, group);
    portable::cut_windows(exec_, level, group, reserved(gains_, Index{group.faces} * point_count));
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
    const Index all_pixels = Index{group.faces} * side * side;
    const Index all_nodes = Index{group.faces} * nodes * nodes;
    const Lattices lattices{side,
                            nodes,
                            reserved(pixels_, all_pixels),
                            reserved(gradients_, all_pixels),
                            reserved(cells_, all_nodes * bins),
                            reserved(blocks_, all_nodes * block_pairs)};
    warp(exec_, level, group, lattices);
    find_gradients(exec_, group.faces, lattices);
    count_votes(exec_, group.faces, lattices);
    normalise(exec_, group.faces, lattices);
    return lattices;
  }

  const Exec& exec_;
  dpm::Scratch<float> pixels_{"faces::registered"};
  dpm::Scratch<Gradient> gradients_{"faces::gradients"};
  dpm::Scratch<float> cells_{"faces::cells"};
  dpm::Scratch<FeaturePair> blocks_{"faces::blocks"};
  dpm::Scratch<int> views_{"faces::views"};
  dpm::Scratch<float> gains_{"faces::gains"};
};

}  // namespace portable

bool runs_simd_stages(const engine::Device& device) { return engine::runs_simd_twin(device); }

std::unique_ptr<Stages> portable_stages(engine::Device& device) {
  return std::make_unique<portable::PortableStages>(engine::exec_of(device));
}

}  // namespace tessera::faces
