#include "nn/open_set.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "learn/softmax.hpp"

namespace tessera::nn {
namespace {

float dot(const float* left, const float* right, Index count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += left[i] * right[i];
  return sum;
}

void apply(const Dense& layer, const float* inputs, std::span<float> outputs) {
  for (Index i = 0; i < layer.outputs; ++i)
    outputs[i] = layer.biases[i] + dot(&layer.weights[i * layer.inputs], inputs, layer.inputs);
}

}  // namespace

float Prediction::known_score(Score score) const {
  if (is_featureless) return -INFINITY;
  switch (score) {
    case Score::dropout: return measures[Measure::dropout_mean] + measures[Measure::dropout_steadiness];
    case Score::softmax: return measures[Measure::softmax];
    case Score::logit: return measures[Measure::logit];
    case Score::distance: break;
  }
  return measures[Measure::nearness];
}

bool Prediction::is_known(Score score, std::span<const Measures> thresholds) const {
  if (is_featureless) return false;
  const auto reaches = [&](int measure) { return measures[measure] >= thresholds[predicted(score)][measure]; };
  switch (score) {
    case Score::dropout: return reaches(Measure::dropout_mean) && reaches(Measure::dropout_steadiness);
    case Score::softmax: return reaches(Measure::softmax);
    case Score::logit: return reaches(Measure::logit);
    case Score::distance: break;
  }
  return reaches(Measure::nearness);
}

OpenSetHead::OpenSetHead(const Classifier& classifier, Index passes, Index seed)
    : classifier_(classifier),
      passes_(passes),
      masks_(passes * classifier.network.shape.hidden),
      centres_(weigh(classifier.centres)),
      unknown_(weigh(classifier.unknown_exemplars)) {
  Random random(seed, Purpose::nn_passes, 0);
  for (float& factor : masks_)
    factor = random.uniform() < classifier.dropout ? 0 : static_cast<float>(1 / (1 - classifier.dropout));
}

std::vector<float> times_precision(const Classifier& classifier, std::span<const float> rows) {
  const std::size_t units = classifier.network.shape.hidden;
  std::vector<float> weighted(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    weighted[i] = dot(&classifier.precision[i % units * units], &rows[i - i % units], static_cast<Index>(units));
  return weighted;
}

OpenSetHead::Points OpenSetHead::weigh(std::vector<float> rows) const {
  auto weighted = times_precision(classifier_, rows);
  return {std::move(rows), std::move(weighted)};
}

float OpenSetHead::distance_between(const Points& point, const Points& others) {
  const std::size_t units = point.plain.size();
  float nearest = INFINITY;
  for (std::size_t at = 0; at < others.plain.size(); at += units) {
    float square = 0;
#pragma omp simd reduction(+ : square)
    for (std::size_t unit = 0; unit < units; ++unit)
      square += (point.plain[unit] - others.plain[at + unit]) * (point.weighted[unit] - others.weighted[at + unit]);
    nearest = std::min(nearest, square);
  }
  return std::sqrt(std::max(nearest, min_square_distance));
}

float OpenSetHead::distance_of(std::span<const float> hidden, float probability) const {
  const Index units = std::ssize(hidden);
  std::vector<float> direction(hidden.begin(), hidden.end());
  to_unit_length(direction, units);
  if (classifier_.centres.empty()) {
    float cosine = 0;
    for (std::size_t at = 0; at < classifier_.exemplars.size(); at += units)
      cosine = std::max(cosine, dot(&classifier_.exemplars[at], direction.data(), units));
    return std::sqrt(std::max(0.0F, 2 - 2 * cosine));
  }
  const auto point = weigh(std::move(direction));
  const float known = distance_between(point, centres_);
  // An unknown image counts only where it is the nearer one, so it does not help unknown kinds of other looks to pass.
  return known * std::max(1.0F, known / distance_between(point, unknown_)) / probability;
}

Prediction OpenSetHead::predict_one(std::span<const float> hidden) const {
  const auto& layer = classifier_.network.output;
  const Index classes = layer.outputs;
  const Index units = layer.inputs;
  Prediction prediction{.probabilities = std::vector<float>(classes)};
  auto& measures = prediction.measures;
  apply(layer, hidden.data(), prediction.probabilities);
  prediction.best = learn::best_of(prediction.probabilities);
  measures[Measure::logit] = prediction.probabilities[prediction.best];
  learn::softmax(prediction.probabilities);
  measures[Measure::softmax] = prediction.probabilities[prediction.best];

  std::vector<float> inputs(units);
  std::vector<float> outputs(classes);
  std::vector<double> votes(classes);
  std::vector<double> sums(classes);
  std::vector<double> squares(classes);
  const auto passes = static_cast<double>(passes_);
  for (Index pass = 0; pass < passes_; ++pass) {
    for (Index unit = 0; unit < units; ++unit) inputs[unit] = hidden[unit] * masks_[pass * units + unit];
    apply(layer, inputs.data(), outputs);
    learn::softmax(outputs);
    ++votes[learn::best_of(outputs)];
    for (Index c = 0; c < classes; ++c) {
      sums[c] += outputs[c];
      squares[c] += double{outputs[c]} * outputs[c];
    }
  }
  // The mean probability, which is less than one vote, settles a tie.
  for (Index c = 0; c < classes; ++c) votes[c] += sums[c] / (passes + 1);
  prediction.voted = learn::best_of(votes);
  const double mean = sums[prediction.voted] / passes;
  measures[Measure::dropout_mean] = static_cast<float>(mean);
  measures[Measure::dropout_steadiness] =
      static_cast<float>(-std::sqrt(std::max(0.0, squares[prediction.voted] / passes - mean * mean)));

  measures[Measure::nearness] = -distance_of(hidden, measures[Measure::softmax]);
  return prediction;
}

std::vector<Prediction> OpenSetHead::predict(std::span<const float> hidden, int threads) const {
  const Index units = classifier_.network.shape.hidden;
  std::vector<Prediction> predictions(hidden.size() / units);
#pragma omp parallel for num_threads(threads) schedule(static)
  for (std::size_t i = 0; i < predictions.size(); ++i) predictions[i] = predict_one(hidden.subspan(i * units, units));
  return predictions;
}

void to_unit_length(std::span<float> rows, Index units) {
  for (std::size_t at = 0; at < rows.size(); at += units) {
    const float length = std::sqrt(dot(&rows[at], &rows[at], units));
    for (float& value : rows.subspan(at, units)) value = length > 0 ? value / length : 0;
  }
}

}  // namespace tessera::nn
