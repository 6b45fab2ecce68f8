#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/result.hpp"
#include "nn/open_set.hpp"

namespace tessera {

/// How all four scores fare against the true classes.
class OpenSetTally {
 public:
  /// `truth` is -1 for an image of an unknown class.
  void add(const nn::Verdict& verdict, std::span<const nn::Measures> thresholds, Index truth);

  /// Collective. Adds /confusion. Returns the summary's `scores`, with the figures of the `chosen` one beside them.
  Json record(engine::Result& file, Team& team, Index classes, const std::string& chosen) const;

 private:
  struct Entry {
    Index truth;
    Index predicted;
    double known_score;
    bool is_kept;
  };
  std::array<std::vector<Entry>, nn::score_names.size()> entries_;
};

std::string describe_open_set(const Json& summary);

/// Says so if the held-out images are too few for thresholds that keep the share `keep`.
std::vector<std::string> calibration_warnings(const nn::Classifier& classifier, double keep);

}  // namespace tessera
