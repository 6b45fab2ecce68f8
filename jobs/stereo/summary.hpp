#pragma once

#include <map>
#include <mutex>

#include "io/result/result_file.hpp"
#include "jobs/stereo/truth.hpp"
#include "stereo/matcher.hpp"

namespace tessera {

/// What a rank learns of its frames as they pass, and then the whole team's figures.
class StereoTally {
 public:
  StereoTally(const stereo::Work& work, const Truth& truth, Index frames);

  /// Thread-safe.
  void add_failure(Index frame, const std::string& cause);
  /// `maps` are in host memory.
  void add_maps(LineRange frames, const stereo::Maps& maps);

  /// Collective. Stores the failures and each frame's score, and returns the summary's fields. It is an input error if
  /// no pair could be read.
  Json conclude(Team& team, io::ResultFile& file, std::vector<std::string>& warnings);

 private:
  void gather_failures(Team& team);
  Json report_failures(io::ResultFile& file, std::vector<std::string>& warnings) const;
  Json report_counts(std::vector<std::string>& warnings) const;
  Json report_scores(io::ResultFile& file, std::vector<std::string>& warnings) const;

  const stereo::Work& work_;
  const Truth& truth_;
  Index frames_;
  std::mutex mutex_;
  std::map<Index, std::string> failures_;
  std::array<Index, 3> counts_{};      ///< of winners at the first disparity, of those at the last, and of valid pixels
  std::vector<stereo::Score> scores_;  ///< by frame, so that their sum does not depend on the ranks
};

std::string describe_stereo(const Json& summary);

}  // namespace tessera
