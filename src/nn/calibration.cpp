#include "nn/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/random.hpp"
#include "linalg/dense.hpp"
#include "nn/open_set.hpp"

namespace tessera::nn {
namespace {

/// A new value falls below the r-th lowest of n with a chance of r / (n + 1). Too few values give their lowest.
Measures thresholds_of(const std::vector<Measures>& images, double keep) {
  const auto count = static_cast<double>(images.size());
  const double place = std::clamp((1 - keep) * (count + 1) + 1e-9, 1.0, count) - 1;
  const auto lost = static_cast<Index>(place);
  std::array<std::vector<float>, Measure::count> sorted;
  Measures limits{};
  for (int measure = 0; measure < Measure::count; ++measure) {
    auto& values = sorted[measure];
    for (const auto& image : images) values.push_back(image[measure]);
    std::ranges::sort(values);
    limits[measure] = std::lerp(values[lost], values[static_cast<Index>(std::ceil(place))],
                                static_cast<float>(place - static_cast<double>(lost)));
  }
  // The dropout score rejects by either of two measures, so both are lowered until they lose no more together.
  const auto fails_dropout = [&](const Measures& image) {
    return image[Measure::dropout_mean] < limits[Measure::dropout_mean] ||
           image[Measure::dropout_steadiness] < limits[Measure::dropout_steadiness];
  };
  for (Index each = lost; std::ranges::count_if(images, fails_dropout) > lost; --each) {
    for (const int measure : {Measure::dropout_mean, Measure::dropout_steadiness})
      limits[measure] = sorted[measure][each];
  }
  return limits;
}

/// `features` are (image, unit), of length 1.
void fit_distance(Classifier& classifier, std::span<const float> features, std::span<const Index> classes) {
  const auto& shape = classifier.network.shape;
  const Index count = std::ssize(classes);
  Matrix deviations(count, shape.hidden);
  std::ranges::copy(features, deviations.values().begin());
  std::vector<double> sizes(shape.classes);
  for (const Index own : classes) ++sizes[own];
  Matrix centres(shape.classes, shape.hidden);
  for (Index i = 0; i < count; ++i) {
    for (Index unit = 0; unit < shape.hidden; ++unit)
      centres(classes[i], unit) += deviations(i, unit) / sizes[classes[i]];
  }
  for (Index i = 0; i < count; ++i) {
    // Classes weigh the same, so that leaving out part of one does not tilt the covariance towards the others.
    const double weight = 1 / std::sqrt(sizes[classes[i]] * static_cast<double>(shape.classes));
    for (Index unit = 0; unit < shape.hidden; ++unit)
      deviations(i, unit) = weight * (deviations(i, unit) - centres(classes[i], unit));
  }
  auto covariance = linalg::multiply(deviations.transposed(), deviations);
  // Without a ridge, a unit that was silent in training would decide everything.
  constexpr double ridge = 0.3;
  constexpr double min_variance = 1e-6;
  double mean_variance = 0;
  for (Index unit = 0; unit < shape.hidden; ++unit)
    mean_variance += covariance(unit, unit) / static_cast<double>(shape.hidden);
  for (Index unit = 0; unit < shape.hidden; ++unit) covariance(unit, unit) += ridge * mean_variance + min_variance;
  const auto precision = linalg::invert_positive_definite(std::move(covariance));
  require(precision.has_value(), "the covariance of the hidden layer has no inverse");
  classifier.centres.assign(centres.values().begin(), centres.values().end());
  classifier.precision.assign(precision->values().begin(), precision->values().end());
}

}  // namespace

std::vector<bool> choose_held_out(std::span<const Index> classes, double share, Index seed) {
  std::vector<bool> is_held_out(classes.size());
  double place = Random(seed, Purpose::nn_order, -1).uniform();
  for (auto first = classes.begin(); first != classes.end();) {
    const Index count = std::upper_bound(first, classes.end(), *first) - first;
    const Index run = std::clamp<Index>(std::lround(share * static_cast<double>(count)), 1, count - 1);
    // Steps of the golden ratio spread the runs evenly, so that classes filmed alike lose different views.
    place = std::fmod(place + std::numbers::phi, 1);
    const auto start = static_cast<Index>(place * static_cast<double>(count));
    for (Index i = 0; i < run; ++i) is_held_out[first - classes.begin() + (start + i) % count] = true;
    first += count;
  }
  return is_held_out;
}

void calibrate(Classifier& classifier, std::span<const Index> exemplar_classes, std::span<const float> hidden,
               std::span<const Index> held_out_classes, int threads) {
  constexpr Index folds = 5;
  const Index units = classifier.network.shape.hidden;
  classifier.held_out.resize(held_out_classes.size());
  classifier.held_out_classes.resize(held_out_classes.size());
  // A fold is the held-out runs of every fifth class. The last round leaves none out, and its fit is the one that
  // stays.
  for (Index fold = 0; fold <= folds; ++fold) {
    auto features = classifier.exemplars;
    std::vector classes(exemplar_classes.begin(), exemplar_classes.end());
    std::vector<float> left_out;
    std::vector<Index> places;
    for (Index i = 0; i < std::ssize(held_out_classes); ++i) {
      const bool is_left_out = held_out_classes[i] % folds == fold;
      std::ranges::copy(hidden.subspan(i * units, units), std::back_inserter(is_left_out ? left_out : features));
      if (is_left_out) places.push_back(i);
      if (!is_left_out) classes.push_back(held_out_classes[i]);
    }
    if (places.empty() && fold < folds) continue;
    to_unit_length(features, units);
    fit_distance(classifier, features, classes);
    for (auto place = places.begin();
         const auto& prediction : OpenSetHead(classifier, default_passes, 0).predict(left_out, threads)) {
      classifier.held_out[*place] = prediction.measures;
      classifier.held_out_classes[*place++] = prediction.best;
    }
  }
}

std::vector<Measures> find_thresholds(const Classifier& classifier, double keep) {
  std::vector<std::vector<Measures>> by_class(classifier.classes.size());
  for (std::size_t i = 0; i < classifier.held_out.size(); ++i)
    by_class[classifier.held_out_classes[i]].push_back(classifier.held_out[i]);
  // A few images cannot show a class's own lowest twentieth, so small classes share their thresholds.
  constexpr double min_images = 50;
  const auto is_large = [&](const std::vector<Measures>& images) {
    const auto count = static_cast<double>(images.size());
    return count >= min_images && (1 - keep) * (count + 1) >= 1;
  };
  if (!std::ranges::all_of(by_class, is_large))
    return std::vector(by_class.size(), thresholds_of(classifier.held_out, keep));
  std::vector<Measures> thresholds;
  for (const auto& images : by_class) thresholds.push_back(thresholds_of(images, keep));
  return thresholds;
}

}  // namespace tessera::nn
