#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "campaign/survey.hpp"

namespace tessera::campaign {

/// The job's own figures, and those that every summary has.
std::vector<std::string> figure_names(const Job& job);

/// The number at a dotted name such as "seconds.total"; of a list, the first.
std::optional<double> figure_in(const Json& summary, const std::string& name);

/// One setting of the sweep, over all inputs.
struct Candidate {
  Index inputs = 0;           ///< on which it gave every figure
  std::vector<double> means;  ///< of `Choice::figures` over those inputs
  std::vector<double> minima{};
  std::vector<double> maxima{};
  bool is_complete = false;  ///< it did so on each input on which any setting did
  bool is_within_limits = false;
};

struct Choice {
  std::vector<std::string> figures;   ///< those to minimise or maximise, then those under limits
  std::vector<Candidate> candidates;  ///< one for each setting of the sweep
  std::optional<std::size_t> best;    ///< of those that are complete and within limits; the first on a tie
  /// With two goals: those that no other beats on one figure and equals on the other, from the best on.
  std::vector<std::size_t> pareto_front{};
};

Choice choose(const Survey& survey, const Selection& selection);

}  // namespace tessera::campaign
