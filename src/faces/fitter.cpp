#include "faces/fitter.hpp"

#include <omp.h>

#include <deque>
#include <numeric>

#include "faces/kernels/formulas.hpp"
#include "faces/workspace.hpp"

namespace tessera::faces {
namespace {

constexpr Index gpu_group_faces = 1024;

/// A patch is at most 2^14 long, so with weights of length 2^15 no sum overflows.
Expert quantised(std::span<const float> weights, float constant) {
  static_assert(patch_side * feature_unit <= 1 << 14);
  const double length = std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 1e-30));
  const double unit = INT16_MAX / length;
  Expert expert{{}, static_cast<float>(1 / (unit * feature_unit)), constant};
  const auto stored = [&](int k) { return static_cast<std::int16_t>(std::lround(weights[k] * unit)); };
  for (int pair = 0; pair < patch_pairs; ++pair) expert.weights[pair] = {stored(2 * pair), stored(2 * pair + 1)};
  return expert;
}

struct DeviceLevel {
  DeviceLevel(engine::Device& device, const Level& level) {
    std::vector<Expert> all;
    for (auto own = level.experts.begin(); own != level.experts.end(); own += patch_features + 1)
      all.push_back(quantised({own, patch_features}, own[patch_features]));
    experts.upload(device, all);
    dictionary.upload(device, level.dictionary);
    regressors.upload(device, level.regressors);
  }

  engine::Buffer<Expert> experts{"faces::experts"};
  engine::Buffer<float> dictionary{"faces::dictionary"};
  engine::Buffer<float> regressors{"faces::regressors"};
};

float confidence_of(const FittedFace& face, std::span<const float> check) {
  if (check.empty()) return 0;
  const auto evidence = evidence_of(face);
  const float log_odds = std::transform_reduce(evidence.begin(), evidence.end(), check.begin(), check.back());
  return 1 / (1 + std::exp(-bounded(log_odds, -max_log_odds, max_log_odds)));
}

}  // namespace

std::array<float, evidence_count> evidence_of(const FittedFace& face) {
  std::array<float, evidence_count> evidence{};
  for (int point = 0; point < point_count; ++point) {
    evidence[2 * point] = face.point_confidences[point];
    evidence[2 * point + 1] = std::sqrt(face.point_confidences[point]);
  }
  for (int mode = parameter::first_mode; mode < parameter_count; ++mode)
    evidence.back() += face.shape[mode] * face.shape[mode] / mode_count;
  return evidence;
}

struct Fitter::State {
  State(engine::Device& device, const Model& model) : device(device), check(model.check) {
    basis.upload(device, model.shape.basis);
    yaw_weights.upload(device, std::span(&model.shape.yaw_weights, 1));
    for (const auto& level : model.levels) {
      levels.push_back({level.registration});
      on_device.emplace_back(device, level);
    }
    if (!runs_simd_stages(device)) {
      group_faces = engine::Device::is_gpu() ? gpu_group_faces : 32;
      workspaces.emplace_back(device, portable_stages(device), group_faces, device.threads());
      return;
    }
    for (int thread = 0; thread < device.threads(); ++thread)
      workspaces.emplace_back(device, simd_stages(), group_faces, 1);
  }

  /// `crop` counts among those that were loaded.
  [[nodiscard]] LevelTables tables(int level, int crop) const {
    return {crop,
            levels[level].registration,
            basis.data(),
            yaw_weights.data(),
            on_device[level].experts.data(),
            on_device[level].dictionary.data()};
  }

  /// Calls `queue(workspace, group, first face)`, and then `collect` alike. Between them, a GPU's next group is cut.
  template <class Queue, class Collect>
  void for_each_group(std::span<const Face> faces, std::span<const Level> needed, const Queue& queue,
                      const Collect& collect) {
    const engine::TwinRegion region(device, "faces::stages");
    const Index count = std::ssize(faces);
    const Index threads = std::ssize(workspaces);
    const Index each = std::clamp<Index>(divide_up(count, threads), 1, group_faces);
    const auto serve = [&](Workspace& workspace, Index first, Index end) {
      const auto cut_from = [&](Index face) {
        if (face < end) workspace.cut(faces.subspan(face, std::min(each, end - face)), needed);
      };
      for (cut_from(first); first < end; first += each) {
        const auto group = workspace.load();
        queue(workspace, group, first);
        cut_from(first + each);
        collect(workspace, group, first);
      }
    };
    if (threads == 1 || count <= each) return serve(workspaces.front(), 0, count);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (Index first = 0; first < count; first += each)
      serve(workspaces[omp_get_thread_num()], first, std::min(count, first + each));
  }

  void fit_level(Stages& stages, const Group& group, int level, Method method) const {
    const auto own = tables(level, level);
    stages.register_faces(group);
    stages.respond(own, group);
    const auto& regressors = on_device[level].regressors;
    const Index iterations = method == Method::drmf ? regressors.size() / regressor_size : mean_shift_iterations;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      stages.cut_windows(own, group);
      if (method == Method::rlms) {
        stages.shift_means(own, group, iteration);
      } else {
        stages.project(own, group);
        stages.regress(regressors.span().subspan(Index{iteration} * regressor_size, regressor_size), group);
      }
    }
    if (level + 1 == std::ssize(levels)) stages.cut_windows(own, group);
  }

  void collect(Workspace& workspace, const Group& group, FittedFace* fitted) const {
    std::vector<Fit> fits(group.faces);
    std::vector<Point> points(fits.size() * point_count);
    std::vector<float> confidences(points.size());
    workspace.get(group.fits, std::ssize(fits), fits.data());
    workspace.get(group.points, std::ssize(points), points.data());
    workspace.get(group.confidences, std::ssize(confidences), confidences.data());
#pragma omp parallel for num_threads(device.threads()) if (group.faces > 256)
    for (int face = 0; face < group.faces; ++face) {
      auto& own = fitted[face];
      const auto& frame = fits[face].frame;
      const Turn turn(std::exp(frame.log_size), frame.roll);
      own.shape = fits[face].in_frame({});
      for (int point = 0; point < point_count; ++point) {
        const auto [x, y] = turn(points[face * point_count + point]);
        own.points[point] = {x + frame.centre.x, y + frame.centre.y};
        own.point_confidences[point] = confidences[face * point_count + point];
      }
      own.confidence = confidence_of(own, check);
    }
  }

  [[nodiscard]] std::span<const Level> only(int level) const { return std::span(levels).subspan(level, 1); }

  engine::Device& device;
  std::vector<float> check;
  std::vector<Level> levels;  ///< their registrations alone
  std::deque<DeviceLevel> on_device;
  engine::Buffer<float> basis{"faces::basis"};
  engine::Buffer<Shape> yaw_weights{"faces::yaw_weights"};
  Index group_faces = simd_group_faces;
  std::deque<Workspace> workspaces;
};

Fitter::Fitter(engine::Device& device, const Model& model) : state_(std::make_unique<State>(device, model)) {}
Fitter::~Fitter() = default;

engine::Lease Fitter::take_memory(engine::Budget& budget) {
  if (!engine::Device::is_gpu()) return {};
  // The finest level's cells and blocks take 442 kB, and the maps and windows 80. The rest is for two groups' crops.
  constexpr Index face_bytes = mebibyte;
  auto lease = budget.take_up_to(engine::Pool::device, gpu_group_faces * face_bytes);
  state_->group_faces = std::max<Index>(1, lease.bytes() / face_bytes);
  return lease;
}

Index Fitter::best_batch() const {
  return engine::Device::is_gpu() ? 4 * gpu_group_faces : Index{96} * state_->device.threads();
}

std::vector<FittedFace> Fitter::fit(std::span<const Face> starts, Method method) {
  std::vector<FittedFace> fitted(starts.size());
  state_->for_each_group(
      starts, state_->levels,
      [&](Workspace& workspace, Group group, Index /*first*/) {
        if (method == Method::rlms) group.equations = workspace.spare<ShapeEquations>(0, group.faces);
        for (int level = 0; level < group.levels; ++level) state_->fit_level(workspace.stages(), group, level, method);
      },
      [&](Workspace& workspace, const Group& group, Index first) {
        state_->collect(workspace, group, &fitted[first]);
      });
  return fitted;
}

std::vector<FeaturePair> Fitter::patches(int level, std::span<const Face> faces, std::span<const Node> nodes) {
  std::vector<FeaturePair> patches(nodes.size() * patch_pairs);
  const Index each = faces.empty() ? 0 : std::ssize(nodes) / std::ssize(faces);
  const auto found_in = [&](Workspace& workspace, const Group& group) {
    const Index count = group.faces * each * patch_pairs;
    return std::span(workspace.spare<FeaturePair>(1, count), count);
  };
  state_->for_each_group(
      faces, state_->only(level),
      [&](Workspace& workspace, const Group& group, Index first) {
        const Index count = group.faces * each;
        auto* wanted = workspace.spare<Node>(0, count);
        workspace.put(wanted, nodes.subspan(first * each, count));
        workspace.stages().look_up(state_->tables(level, 0), group, std::span(wanted, count),
                                   found_in(workspace, group));
      },
      [&](Workspace& workspace, const Group& group, Index first) {
        const auto found = found_in(workspace, group);
        workspace.get(found.data(), std::ssize(found), &patches[first * each * patch_pairs]);
      });
  return patches;
}

std::vector<float> Fitter::windows(int level, std::span<const Face> faces) {
  constexpr Index each = Index{point_count} * window_cells;
  std::vector<float> windows(faces.size() * each);
  const auto tables = state_->tables(level, 0);
  state_->for_each_group(
      faces, state_->only(level),
      [&](Workspace& workspace, const Group& group, Index /*first*/) {
        workspace.stages().respond(tables, group);
        workspace.stages().cut_windows(tables, group);
      },
      [&](Workspace& workspace, const Group& group, Index first) {
        workspace.get(group.windows, group.faces * each, &windows[first * each]);
      });
  return windows;
}

std::vector<float> Fitter::inputs(int level, std::span<const Face> starts, std::span<const Fit> present) {
  std::vector<float> inputs(starts.size() * regressor_inputs);
  const auto tables = state_->tables(level, 0);
  state_->for_each_group(
      starts, state_->only(level),
      [&](Workspace& workspace, const Group& group, Index first) {
        workspace.stages().respond(tables, group);
        workspace.put(group.fits, present.subspan(first, group.faces));
        workspace.stages().cut_windows(tables, group);
        workspace.stages().project(tables, group);
      },
      [&](Workspace& workspace, const Group& group, Index first) {
        workspace.get(group.inputs, Index{group.faces} * regressor_inputs, &inputs[first * regressor_inputs]);
      });
  return inputs;
}

}  // namespace tessera::faces
