#pragma once

#include <deque>
#include <vector>
#include "dpm/prefilter_trainer.hpp"
#include "jobs/detect/evaluation.hpp"
#include "jobs/detect/search.hpp"

namespace tessera::detect {

/// What the training of one class came to.
struct Report {
  double examples = 0;
  double candidates_kept = 0;
};

/// Trains the pre-filters of some models, whose examples fit into memory together, on one rank.
class Batch {
 public:
  Batch(const Search& search, const Parameters& parameters, const Truth* truth, std::vector<dpm::Target> targets,
        StreamReport& report);
  void mine(Index round);
  void fit();

  /// Sets the thresholds from a sample of hypotheses.
  std::vector<Report> calibrate();
  [[nodiscard]] const dpm::Prefilter& prefilter(std::size_t member) const { return targets_[member].prefilter.value(); }

 private:
  dpm::Detector make_detector();
  [[nodiscard]] dpm::Sampling sampling_of(Index image, Index round, Index one_in) const;
  void note(const StreamReport& pass);

  const Search& search_;
  const Parameters& parameters_;
  const Truth* truth_;
  std::vector<dpm::Target> targets_;
  std::deque<dpm::PrefilterTrainer> trainers_;
  StreamReport& report_;
};

}  // namespace tessera::detect
