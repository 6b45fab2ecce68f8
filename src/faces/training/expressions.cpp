#include "faces/training/expressions.hpp"

#include <numeric>

#include "faces/training/examples.hpp"
#include "learn/wide_logistic.hpp"

namespace tessera::faces {
namespace {

/// The face and its mirror image, each as it is fitted and slightly moved.
constexpr Index versions = 4;
constexpr Index face_features = versions * expression_features;
constexpr int expression_folds = 4;
constexpr std::array costs{0.03, 0.1, 0.3};

/// Subtracts each feature's mean, and returns the means.
std::vector<double> centre(std::span<float> features) {
  std::vector<double> means(expression_features);
  const double share = expression_features / static_cast<double>(features.size());
  for (std::size_t i = 0; i < features.size(); ++i) means[i % expression_features] += share * features[i];
  for (std::size_t i = 0; i < features.size(); ++i) features[i] -= static_cast<float>(means[i % expression_features]);
  return means;
}

}  // namespace

ExpressionTrainer::ExpressionTrainer(const TrainingContext& context, const Model& model, Index classes, Index images)
    : context_(context),
      model_(model),
      classes_(classes),
      memory_(context.engine.budget().take(engine::Pool::host, bytes_of<float>(images * face_features),
                                           std::to_string(images) + " images")),
      fitter_(context.engine.device(), model),
      fitting_memory_(fitter_.take_memory(context.engine.budget())) {
  features_.reserve(images * face_features);
  // Every image is said to show a face, so a doubtful one will do.
  finder_.emplace(context.engine, model, fitter_, Settings{.min_confidence = 0.1});
}

bool ExpressionTrainer::add(const GreyImage& image, Index label) {
  const auto found = finder_->find(image);
  if (found.empty()) return false;
  const auto weight = [](const FittedFace& face) { return face.confidence * box_of(face.points).size(); };
  const auto shape = std::ranges::max(found, {}, weight).shape;

  const auto mirror = mirrored(image);
  Shape mirror_start;
  std::copy_n(shape.values, parameter::first_mode, mirror_start.values);
  mirror_start[parameter::x] = static_cast<float>(image.size.columns - 1) - shape[parameter::x];
  mirror_start[parameter::yaw] *= -1;
  mirror_start[parameter::roll] *= -1;
  const Face start{&mirror, registered(mirror_start)};
  const auto mirror_shape = fitter_.fit({&start, 1}, Method::drmf).front().shape;

  auto random = context_.random(Draw::expression, 0, std::ssize(labels_));
  const std::array<Face, versions> faces{{{&image, registered(shape)},
                                          {&mirror, registered(mirror_shape)},
                                          {&image, registered(shaken(shape, random, 0.015, 0.03, 0.03))},
                                          {&mirror, registered(shaken(mirror_shape, random, 0.015, 0.03, 0.03))}}};
  std::ranges::copy(describe_expressions(model_, fitter_, faces), std::back_inserter(features_));
  folds_.push_back(static_cast<int>(faces_of(label) % expression_folds));
  labels_.push_back(label);
  return true;
}

std::vector<float> ExpressionTrainer::fit(double cost, int fold) const {
  std::vector<std::span<const float>> rows;
  std::vector<Index> labels;
  for (Index face = 0; face < std::ssize(labels_); ++face) {
    if (folds_[face] == fold) continue;
    for (Index row = face * versions; row < (face + 1) * versions; ++row)
      rows.push_back(std::span(features_).subspan(row * expression_features, expression_features));
    labels.insert(labels.end(), versions, labels_[face]);
  }
  std::vector<float> weights(classes_ * (expression_features + 1));
  context_.share(classes_, 0, [&](Index own) {
    std::vector<double> targets;
    for (const Index label : labels) targets.push_back(label == own ? 1 : -1);
    const auto linear = learn::train_wide_logistic(rows, targets, cost);
    *std::ranges::copy(linear.weights, weights.begin() + own * (expression_features + 1)).out = linear.bias;
  });
  context_.advance();
  return weights;
}

TrainedExpressions ExpressionTrainer::train() {
  finder_.reset();
  const auto means = centre(features_);
  context_.engine.progress().begin("train", costs.size() * expression_folds + 1);
  TrainedExpressions best{{}, costs.front(), 0};
  for (const double cost : costs) {
    double right = 0;
    for (int fold = 0; fold < expression_folds; ++fold) {
      const ExpressionModel model{std::vector<std::string>(classes_), fit(cost, fold)};
      for (Index face = 0; face < std::ssize(labels_); ++face) {
        if (folds_[face] != fold) continue;
        const auto odds =
            expression_probabilities(model, std::span(features_).subspan(face * face_features, expression_features));
        right += std::ranges::max_element(odds) - odds.begin() == labels_[face] ? 1 : 0;
      }
    }
    const double accuracy = right / static_cast<double>(labels_.size());
    if (accuracy > best.accuracy) best = {{}, cost, accuracy};
  }
  best.weights = fit(best.cost, -1);
  for (auto own = best.weights.begin(); own != best.weights.end(); own += expression_features + 1)
    own[expression_features] -= static_cast<float>(std::inner_product(means.begin(), means.end(), own, 0.0));
  return best;
}

}  // namespace tessera::faces
