#include "faces/training/regression.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/matrix.hpp"
#include "engine/buffer.hpp"
#include "linalg/blas.hpp"
#include "linalg/dense.hpp"

namespace tessera::faces {
namespace {

/// Single precision sums no more rows than this.
constexpr Index block_rows = 2048;

/// Weighted sums over examples, of inputs that are centred and end with a 1.
struct Products {
  Matrix inputs;   ///< (input, input)
  Matrix targets;  ///< (input, output)

  void add(const Products& other, double factor) {
    const auto add_scaled = [&](double own, double more) { return own + factor * more; };
    std::ranges::transform(inputs.values(), other.inputs.values(), inputs.values().begin(), add_scaled);
    std::ranges::transform(targets.values(), other.targets.values(), targets.values().begin(), add_scaled);
  }

  /// `penalty` is on the squared weights, beside the mean squared error.
  [[nodiscard]] Matrix solve(double penalty, std::span<const double> input_penalties) const {
    auto penalised = inputs;
    const Index last = inputs.rows() - 1;
    for (Index i = 0; i < last; ++i) penalised(i, i) += penalty * inputs(last, last);
    for (Index i = 0; i < std::ssize(input_penalties); ++i) penalised(i, i) += input_penalties[i] * inputs(i, i);
    const auto inverse = linalg::invert_positive_definite(std::move(penalised));
    require(inverse.has_value(), "a penalised regression has a solution");
    return linalg::multiply(*inverse, targets);
  }

  /// The squared error, less the part that does not depend on `weights`.
  [[nodiscard]] double loss(const Matrix& weights, std::span<const double> output_weights) const {
    const auto product = linalg::multiply(inputs, weights);
    double sum = 0;
    for (Index i = 0; i < weights.rows(); ++i) {
      for (Index j = 0; j < weights.columns(); ++j)
        sum += output_weights[j] * weights(i, j) * (product(i, j) - 2 * targets(i, j));
    }
    return sum;
  }
};

class Solver {
 public:
  Solver(engine::Device& device, const RegressionProblem& problem)
      : device_(device),
        problem_(problem),
        blas_(device.stream(), device.threads()),
        examples_(std::ssize(problem.example_weights)),
        inputs_(std::ssize(problem.inputs) / examples_),
        outputs_(std::ssize(problem.output_weights)),
        means_(inputs_) {
    for (auto value = problem.inputs.begin(); value != problem.inputs.end();) {
      for (double& mean : means_) mean += *value++;
    }
    for (double& mean : means_) mean /= static_cast<double>(examples_);
  }

  Products products(Index first, Index end) {
    const Index height = inputs_ + 1;
    const Index width = height + outputs_;
    Products sums{{height, height}, {height, outputs_}};
    std::vector<float> rows;
    for (; first < end; first += block_rows) {
      const Index count = std::min(block_rows, end - first);
      rows.resize(count * width);
      float* value = rows.data();
      for (Index example = first; example < first + count; ++example) {
        const float root = std::sqrt(problem_.example_weights[example]);
        for (Index i = 0; i < inputs_; ++i)
          *value++ = root * static_cast<float>(problem_.inputs[example * inputs_ + i] - means_[i]);
        *value++ = root;
        for (Index j = 0; j < outputs_; ++j) *value++ = root * problem_.targets[example * outputs_ + j];
      }
      const float* block = left_.upload(device_, rows);
      blas_.gemm(width, width, count, {block, true}, {block}, product_.reserve(width * width));
      const auto product = product_.download(device_);
      for (Index i = 0; i < height; ++i) {
        for (Index j = 0; j < height; ++j) sums.inputs(i, j) += product[i * width + j];
        for (Index j = 0; j < outputs_; ++j) sums.targets(i, j) += product[i * width + height + j];
      }
    }
    return sums;
  }

  /// For inputs that are not centred.
  [[nodiscard]] std::vector<float> uncentred(Matrix weights) const {
    for (Index i = 0; i < inputs_; ++i) {
      for (Index j = 0; j < outputs_; ++j) weights(inputs_, j) -= means_[i] * weights(i, j);
    }
    return {weights.values().begin(), weights.values().end()};
  }

  void predict(Index first, Index end, std::span<const float> weights, std::vector<float>& predictions) {
    const float* right = right_.upload(device_, weights);
    for (; first < end; first += block_rows) {
      const Index count = std::min(block_rows, end - first);
      const float* block = left_.upload(device_, problem_.inputs.subspan(first * inputs_, count * inputs_));
      blas_.gemm(count, outputs_, inputs_, {block}, {right}, product_.reserve(count * outputs_));
      for (Index i = 0; const float value : product_.download(device_))
        predictions.push_back(value + weights[inputs_ * outputs_ + i++ % outputs_]);
    }
  }

 private:
  engine::Device& device_;
  const RegressionProblem& problem_;
  linalg::Blas blas_;
  Index examples_;
  Index inputs_;
  Index outputs_;
  std::vector<double> means_;
  engine::Buffer<float> left_{"faces::regression_left"};
  engine::Buffer<float> right_{"faces::regression_right"};
  engine::Buffer<float> product_{"faces::regression_product"};
};

}  // namespace

Regression fit_regression(engine::Device& device, const RegressionProblem& problem) {
  Solver solver(device, problem);
  std::vector<Products> folds;
  for (Index first = 0; const Index end : problem.fold_ends)
    folds.push_back(solver.products(std::exchange(first, end), end));
  auto all = folds.front();
  for (const auto& fold : std::span(folds).subspan(1)) all.add(fold, 1);
  const auto without = [&](const Products& fold) {
    auto rest = all;
    rest.add(fold, -1);
    return rest;
  };

  // Thousands of faces want one of the first five. A dozen want far more, so the search goes on while it gains.
  constexpr std::array penalties{3e-5, 1e-4, 3e-4, 1e-3, 4e-3, 0.016, 0.06, 0.25, 1.0};
  constexpr std::size_t always_tried = 5;
  const auto rest = without(folds.front());
  std::vector<double> losses;
  for (const double penalty : penalties) {
    losses.push_back(folds.front().loss(rest.solve(penalty, problem.input_penalties), problem.output_weights));
    if (losses.size() >= always_tried && losses.back() > std::ranges::min(losses)) break;
  }
  Regression regression{{}, {}, penalties[std::ranges::min_element(losses) - losses.begin()]};

  for (Index first = 0, fold = 0; const Index end : problem.fold_ends) {
    const auto weights = solver.uncentred(without(folds[fold++]).solve(regression.penalty, problem.input_penalties));
    solver.predict(std::exchange(first, end), end, weights, regression.predictions);
  }
  regression.weights = solver.uncentred(all.solve(regression.penalty, problem.input_penalties));
  return regression;
}

}  // namespace tessera::faces
