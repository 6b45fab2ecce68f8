#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "learn/box.hpp"

namespace tessera {
class Team;
}

// The VOC 2007 rule.
namespace tessera::learn {

/// The intersection over union with which a detection finds an object.
constexpr double min_overlap = 0.5;

enum class Verdict : std::int8_t { false_positive = 0, true_positive = 1, ignored = -1 };

/// Matches the detections of one class in one image, which come by falling score.
class Matcher {
 public:
  explicit Matcher(std::span<const TrueObject> objects) : objects_(objects), taken_(objects.size()) {}
  Verdict match(const Box& detection);

 private:
  std::span<const TrueObject> objects_;
  std::vector<bool> taken_;
};

/// For each of the falling `hits`, the number of `misses` that score at least as high; then the number of all. Counts
/// for parts of the misses add up to those for the whole, so ranks need to share only their hits.
std::vector<Index> count_misses(std::span<const float> hits, std::span<const float> misses);

/// One class over a set of images. A figure with nothing to divide by is NaN.
struct PrecisionRecall {
  Index objects = 0;          ///< without the difficult ones
  std::vector<float> hits;    ///< the scores of the true positives, falling
  std::vector<Index> misses;  ///< as `count_misses` gives them

  [[nodiscard]] Index true_positives() const { return std::ssize(hits); }
  [[nodiscard]] Index false_positives() const { return misses.back(); }
  /// Of the detections down to one of the hits.
  [[nodiscard]] double precision_at(Index hit) const;
  [[nodiscard]] double recall_at(Index hit) const;
  /// Of all detections.
  [[nodiscard]] double precision() const;
  [[nodiscard]] double recall() const { return recall_at(true_positives() - 1); }
  /// The mean, over recalls of 0, 0.1, ..., 1, of the best precision at that recall or more.
  [[nodiscard]] double average_precision() const;
};

/// The scores of one class's true and false positives in some of the images.
struct Matches {
  Index objects = 0;
  std::vector<float> hits;
  std::vector<float> misses;

  void add(const Matches& other);
  /// Collective. Over the images of all ranks.
  [[nodiscard]] PrecisionRecall pooled(Team& team) const;
};

/// Over the values that are not NaN.
double mean_of_known(std::span<const double> values);

}  // namespace tessera::learn
