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

/// The value that a new one falls below with a chance of at most `share`, or the least if there are too few for that.
float lower_bound_of(std::vector<float> values, double share) {
  std::ranges::sort(values);
  const auto rank = static_cast<Index>(share * static_cast<double>(values.size() + 1) + 1e-9);
  return values[std::clamp<Index>(rank, 1, std::ssize(values)) - 1];
}

}  // namespace

float Verdict::known_score(Score score) const {
  switch (score) {
    case Score::dropout: return measures[Measure::dropout_mean] + measures[Measure::dropout_steadiness];
    case Score::softmax: return measures[Measure::softmax];
    case Score::logit: return measures[Measure::logit];
    case Score::distance: break;
  }
  return measures[Measure::nearness];
}

bool Verdict::is_known(Score score, std::span<const Measures> thresholds) const {
  const auto reaches = [&](int measure) { return measures[measure] >= thresholds[predicted(score)][measure]; };
  switch (score) {
    case Score::dropout: return reaches(Measure::dropout_mean) && reaches(Measure::dropout_steadiness);
    case Score::softmax: return reaches(Measure::softmax);
    case Score::logit: return reaches(Measure::logit);
    case Score::distance: break;
  }
  return reaches(Measure::nearness);
}

Judge::Judge(const Classifier& classifier, Index passes, Index seed)
    : classifier_(classifier), passes_(passes), masks_(passes * classifier.network.shape.hidden) {
  Random random(seed, Purpose::nn_passes, 0);
  for (float& factor : masks_)
    factor = random.uniform() < classifier.dropout ? 0 : static_cast<float>(1 / (1 - classifier.dropout));
}

Verdict Judge::judge_one(std::span<const float> hidden) const {
  const auto& layer = classifier_.network.output;
  const Index classes = layer.outputs;
  const Index units = layer.inputs;
  Verdict verdict{.probabilities = std::vector<float>(classes)};
  auto& measures = verdict.measures;
  apply(layer, hidden.data(), verdict.probabilities);
  verdict.best = learn::best_of(verdict.probabilities);
  measures[Measure::logit] = verdict.probabilities[verdict.best];
  learn::softmax(verdict.probabilities);
  measures[Measure::softmax] = verdict.probabilities[verdict.best];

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
  verdict.voted = learn::best_of(votes);
  const double mean = sums[verdict.voted] / passes;
  measures[Measure::dropout_mean] = static_cast<float>(mean);
  measures[Measure::dropout_steadiness] =
      static_cast<float>(-std::sqrt(std::max(0.0, squares[verdict.voted] / passes - mean * mean)));

  std::ranges::copy(hidden, inputs.begin());
  to_unit_length(inputs, units);
  float cosine = 0;
  for (std::size_t at = 0; at < classifier_.exemplars.size(); at += units) {
    cosine = std::max(cosine, dot(&classifier_.exemplars[at], inputs.data(), units));
  }
  measures[Measure::nearness] = -std::sqrt(std::max(0.0F, 2 - 2 * cosine));
  return verdict;
}

std::vector<Verdict> Judge::judge(std::span<const float> hidden, int threads) const {
  const Index units = classifier_.network.shape.hidden;
  std::vector<Verdict> verdicts(hidden.size() / units);
#pragma omp parallel for num_threads(threads) schedule(static)
  for (std::size_t i = 0; i < verdicts.size(); ++i) verdicts[i] = judge_one(hidden.subspan(i * units, units));
  return verdicts;
}

void to_unit_length(std::span<float> rows, Index units) {
  for (std::size_t at = 0; at < rows.size(); at += units) {
    const float length = std::sqrt(dot(&rows[at], &rows[at], units));
    for (float& value : rows.subspan(at, units)) value = length > 0 ? value / length : 0;
  }
}

std::vector<Measures> find_thresholds(const Classifier& classifier, double keep) {
  const auto classes = classifier.classes.size();
  std::vector<Measures> thresholds(classes);
  for (int measure = 0; measure < Measure::count; ++measure) {
    // The dropout score rejects by either of two measures, so each gets half of the share.
    const double lost = (1 - keep) / (measure <= Measure::dropout_steadiness ? 2 : 1);
    std::vector<float> all;
    std::vector<std::vector<float>> by_class(classes);
    for (std::size_t i = 0; i < classifier.held_out.size(); ++i) {
      by_class[classifier.held_out_classes[i]].push_back(all.emplace_back(classifier.held_out[i][measure]));
    }
    // Ten images cannot show a class's lowest hundredth. Such a class gets its own median, less the shortfall that all
    // classes together show.
    std::vector<float> medians;
    std::vector<float> differences;
    for (const auto& values : by_class) {
      medians.push_back(lower_bound_of(values.empty() ? all : values, 0.5));
      for (const float value : values) differences.push_back(value - medians.back());
    }
    const float shortfall = lower_bound_of(differences, lost);
    for (std::size_t c = 0; c < classes; ++c) {
      const bool has_enough = lost * static_cast<double>(by_class[c].size() + 1) >= 1 && !by_class[c].empty();
      thresholds[c][measure] = has_enough ? lower_bound_of(by_class[c], lost) : medians[c] + shortfall;
    }
  }
  return thresholds;
}

double area_under_roc(std::vector<double> known, const std::vector<double>& unknown) {
  std::ranges::sort(known);
  double wins = 0;
  for (const double score : unknown) {
    const auto [first_equal, first_above] = std::equal_range(known.begin(), known.end(), score);
    wins += static_cast<double>(known.end() - first_above) + static_cast<double>(first_above - first_equal) / 2;
  }
  return wins / static_cast<double>(known.size() * unknown.size());
}

}  // namespace tessera::nn
