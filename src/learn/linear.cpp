#include "learn/linear.hpp"

#include <linear.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/error.hpp"

namespace tessera::learn {
namespace {

std::vector<double> column_means(std::span<const float> rows, Index examples) {
  std::vector<double> means(rows.size() / examples);
  for (auto value = rows.begin(); value != rows.end();) {
    for (double& sum : means) sum += *value++;
  }
  for (double& mean : means) mean /= static_cast<double>(examples);
  return means;
}

int solver_of(Loss loss) {
  if (loss == Loss::squared_error) return L2R_L2LOSS_SVR;
  return loss == Loss::logistic ? L2R_LR : L2R_L2LOSS_SVC;
}

}  // namespace

float LinearModel::operator()(std::span<const float> features) const {
  return static_cast<float>(std::inner_product(weights.begin(), weights.end(), features.begin(), double{bias}));
}

LinearModel train_linear(std::span<const float> rows, std::span<const double> targets, const LinearSettings& settings) {
  [[maybe_unused]] static const bool silenced = (set_print_string_function([](const char*) {}), true);
  const Index examples = std::ssize(targets);
  require(examples > 0 && rows.size() % examples == 0, "a linear model needs one row for each target");
  const bool classifies = settings.loss != Loss::squared_error;
  const Index positives = std::ranges::count(targets, 1.0);
  require(!classifies ||
              (positives > 0 && positives < examples && positives + std::ranges::count(targets, -1.0) == examples),
          "a classifier needs targets of 1 and of -1");

  const auto means = column_means(rows, examples);
  const auto features = static_cast<int>(means.size());
  const double offset = classifies ? 0 : std::reduce(targets.begin(), targets.end()) / static_cast<double>(examples);
  std::vector<feature_node> nodes;
  nodes.reserve(examples * (features + 2));
  std::vector<feature_node*> starts;
  std::vector<double> centred_targets;
  for (auto value = rows.begin(); const double target : targets) {
    starts.push_back(nodes.data() + nodes.size());
    for (int k = 0; k < features; ++k) nodes.push_back({k + 1, *value++ - means[k]});
    nodes.insert(nodes.end(), {{features + 1, 1}, {-1, 0}});
    centred_targets.push_back(target - offset);
  }

  problem task{};
  task.l = static_cast<int>(examples);
  task.n = features + 1;
  task.y = centred_targets.data();
  task.x = starts.data();
  task.bias = -1;
  int positive_label = 1;
  double positive_cost = settings.positive_cost;
  parameter options{};
  options.solver_type = solver_of(settings.loss);
  options.eps = settings.tolerance;
  options.C = settings.cost;
  options.p = settings.insensitivity;
  options.nr_weight = classifies ? 1 : 0;
  options.weight_label = &positive_label;
  options.weight = &positive_cost;
  // From version 2.40 the options say whether the last weight is regularised.
  [](auto& given) {
    if constexpr (requires { given.regularize_bias; }) given.regularize_bias = 1;
  }(options);
  if (const char* complaint = check_parameter(&task, &options))
    throw SystemError(std::string("LIBLINEAR: ") + complaint);
  const auto destroy = [](model* trained) { free_and_destroy_model(&trained); };
  const std::unique_ptr<model, decltype(destroy)> trained(train(&task, &options), destroy);

  const double sign = classifies ? trained->label[0] : 1;
  LinearModel linear;
  double bias = offset + sign * trained->w[features];
  for (int k = 0; k < features; ++k) {
    linear.weights.push_back(static_cast<float>(sign * trained->w[k]));
    bias -= sign * trained->w[k] * means[k];
  }
  linear.bias = static_cast<float>(bias);
  return linear;
}

}  // namespace tessera::learn
