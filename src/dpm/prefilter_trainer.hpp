#pragma once

#include <span>
#include <vector>

#include "dpm/model.hpp"
#include "dpm/scan.hpp"
#include "learn/box.hpp"

namespace tessera::dpm {

/// A hypothesis, and the score that the pre-filter should give it.
struct Example {
  Candidate candidate;
  float target;
};

/// Learns a root-only mixture that imitates a mixture of stars, by linear support vector regression on the features
/// under the root. One threshold then suits all components, since each predicts the full model's score.
class PrefilterTrainer {
 public:
  /// `model` must outlive the trainer. `index` is its number in the scans.
  PrefilterTrainer(const Model& model, int index);

  /// Until `fit` is called, each root with its parts added at their anchors.
  [[nodiscard]] const Prefilter& prefilter() const { return prefilter_; }
  /// A component and its mirror image share a filter, and form one view.
  [[nodiscard]] int views() const { return static_cast<int>(views_.size()); }
  [[nodiscard]] Index examples() const;
  /// What so many examples of each view take; and what fitting one view to them takes besides.
  [[nodiscard]] Index example_bytes(Index examples) const;
  [[nodiscard]] Index fitting_bytes(Index examples) const;

  /// About `quota` examples of each view from a scan made with `sampling` and the present pre-filter: the full model's
  /// best, hard negatives, and typical hypotheses. The best hypotheses on each of `objects` come on top.
  [[nodiscard]] std::vector<Example> choose(const Scan& scan, const Sampling& sampling,
                                            std::span<const learn::TrueObject> objects, Index quota) const;
  void add(const Example& example, Filter window);

  /// To all examples so far. Threads may fit different views at once.
  void fit(int view, double cost);

 private:
  struct View {
    int component;
    int mirror = -1;
    std::vector<Filter> guesses;  ///< filters made from the model's, of which the learnt one is mostly a mixture
    std::vector<Filter> windows{};
    std::vector<int> prior_slots{};
    std::vector<double> targets{};
  };

  const Model& model_;
  int index_;
  std::vector<View> views_;
  std::vector<int> view_of_component_;
  Prefilter prefilter_;
};

}  // namespace tessera::dpm
