#include "faces/training/experts.hpp"

#include <numeric>

#include "learn/linear.hpp"

namespace tessera::faces {
namespace {

constexpr int negatives = 4;
constexpr int patches_each = 1 + negatives;
constexpr int folds = 5;
/// More would not change an expert's few weights.
constexpr Index max_faces = 2500;

/// For some faces, the patch on each of some points, and patches near it.
class PatchSet {
 public:
  PatchSet(const TrainingContext& context, const Model& model, const std::vector<const Example*>& examples,
           std::span<const int> points)
      : points_(std::ssize(points)) {
    const auto level = static_cast<int>(model.levels.size()) - 1;
    const auto& registration = model.levels[level].registration;
    // The first level is registered by a box, and later ones by a fit.
    const double spread = level == 0 ? 1 : 0.3;
    std::vector<Face> faces;
    std::vector<Node> nodes;
    for (const auto* example : examples) {
      auto random = context.random(Draw::patch, level, std::ssize(faces));
      const auto fit = registered(shaken(example->shape, random, 0.03, 0.08 * spread, 0.15 * spread));
      // The versions of a face follow one another, so runs keep them together.
      folds_.push_back(static_cast<int>(faces.size() * folds / examples.size()));
      faces.push_back({&example->face->image, fit});
      for (const int point : points) {
        const auto own = fit.frame.from_image(example->face->points[point]);
        nodes.push_back(registration.nearest_node(own));
        for (int i = 0; i < negatives; ++i) {
          const Turn away(between(random, 1.5, 6) / registration.nodes_in_face(),
                          between(random, 0, 2 * std::numbers::pi));
          nodes.push_back(registration.nearest_node({own.x + away.cosine, own.y + away.sine}));
        }
      }
    }
    patches_ = Fitter(context.engine.device(), model).patches(level, faces, nodes);
  }

  /// Trained without the faces of `fold`, which then calibrate it. Also returns their mean logistic loss.
  [[nodiscard]] std::pair<std::vector<float>, double> train(Index point, double cost, int fold) const {
    const auto [rows, targets] = gather(point, fold, false);
    const auto svm = learn::train_linear(rows, targets, {.cost = cost, .tolerance = 0.05, .positive_cost = 2});
    const auto [held_rows, held_targets] = gather(point, fold, true);
    std::vector<float> scores;
    for (auto row = held_rows.begin(); row != held_rows.end(); row += patch_features)
      scores.push_back(svm({row, patch_features}));
    const auto calibration =
        learn::train_linear(scores, held_targets, {.loss = learn::Loss::logistic, .tolerance = 1e-3});

    double loss = 0;
    for (std::size_t i = 0; i < scores.size(); ++i)
      loss +=
          std::log1p(std::exp(-held_targets[i] * calibration({&scores[i], 1}))) / static_cast<double>(scores.size());
    auto expert = svm.weights;
    expert.push_back(svm.bias);
    for (float& weight : expert) weight *= calibration.weights.front();
    expert.back() += calibration.bias;
    return {expert, loss};
  }

  [[nodiscard]] Index training_bytes() const {
    return 2 * learn::linear_training_bytes(std::ssize(folds_) * patches_each, patch_features);
  }

 private:
  [[nodiscard]] std::pair<std::vector<float>, std::vector<double>> gather(Index point, int fold, bool inside) const {
    std::vector<float> rows;
    std::vector<double> targets;
    rows.reserve(folds_.size() * patches_each * patch_features);
    for (Index face = 0; face < std::ssize(folds_); ++face) {
      if ((folds_[face] == fold) != inside) continue;
      constexpr Index pairs = Index{patches_each} * patch_pairs;
      for (const auto [left, right] : std::span(patches_).subspan((face * points_ + point) * pairs, pairs)) {
        rows.push_back(left / feature_unit);
        rows.push_back(right / feature_unit);
      }
      targets.push_back(1);
      targets.insert(targets.end(), negatives, -1);
    }
    return {rows, targets};
  }

  Index points_;
  std::vector<int> folds_;
  std::vector<FeaturePair> patches_;
};

/// One cost serves all experts of a view; it is tried on some of the points.
double choose_cost(const TrainingContext& context, const PatchSet& patches, Index points) {
  constexpr std::array costs{0.01, 0.1, 1.0};
  constexpr Index tried_points = 3;
  constexpr Index trials = tried_points * folds;
  std::vector<double> losses(costs.size() * trials);
  context.share(std::ssize(losses), patches.training_bytes(), [&](Index i) {
    const Index point = (2 * (i % tried_points) + 1) * points / (2 * tried_points);
    losses[i] = patches.train(point, costs[i / trials], static_cast<int>(i % trials / tried_points)).second;
  });
  const auto loss_of = [&](const double& cost) {
    const auto first = losses.begin() + (&cost - costs.data()) * trials;
    return std::reduce(first, first + trials);
  };
  return *std::ranges::min_element(costs, {}, loss_of);
}

/// Those that suit a view, or all if those are too few to learn from.
std::vector<const Example*> examples_of(const Examples& examples, const std::function<bool(float yaw)>& suits) {
  constexpr Index min_faces = 100;
  std::vector<const Example*> all;
  for (const auto& example : examples.all()) all.push_back(&example);
  auto suited = all;
  std::erase_if(suited, [&](const Example* example) { return !suits(example->yaw); });
  return thinned(std::ssize(suited) < min_faces ? all : suited, max_faces);
}

}  // namespace

std::vector<float> mirrored_expert(std::span<const float> expert) {
  std::vector<float> mirror(expert.begin(), expert.end());
  for (int k = 0; k < patch_features; ++k) {
    const int block = k / block_features;
    const int other_block = block / patch_side * patch_side + patch_side - 1 - block % patch_side;
    const int cell_row = k % block_features / (2 * bins);
    const int other_bin = (bins - k / 2 % bins) % bins;
    mirror[k] = expert[other_block * block_features + (cell_row * bins + other_bin) * 2 + 1 - k % 2];
  }
  return mirror;
}

std::vector<float> train_experts(const TrainingContext& context, const Model& model, const Examples& examples) {
  constexpr Index expert_size = patch_features + 1;
  std::vector<float> experts(expert_size * view_count * point_count);
  const auto place = [&](int own_view, int point) {
    return experts.begin() + (own_view * point_count + point) * expert_size;
  };

  // The examples hold every face's mirror image, so half of the experts are the mirror images of the others.
  for (const int own_view : {view::frontal, view::right}) {
    std::vector<int> points;
    for (int point = 0; point < point_count; ++point) {
      if (own_view == view::right || point <= mirror_point(point)) points.push_back(point);
    }
    // Views overlap, since a fit's yaw is an estimate. From a box, every face starts in the frontal one.
    const auto suits = [&](float yaw) {
      return own_view == view::right ? yaw > side_view_yaw / 2
                                     : model.levels.size() == 1 || std::abs(yaw) < 1.3F * side_view_yaw;
    };
    const PatchSet patches(context, model, examples_of(examples, suits), points);
    const double cost = choose_cost(context, patches, std::ssize(points));
    context.share(std::ssize(points), patches.training_bytes(), [&](Index i) {
      const auto expert = patches.train(i, cost, static_cast<int>(i % folds)).first;
      std::ranges::copy(mirrored_expert(expert), place(view::right - own_view, mirror_point(points[i])));
      std::ranges::copy(expert, place(own_view, points[i]));
    });
    context.advance();
  }
  return experts;
}

}  // namespace tessera::faces
