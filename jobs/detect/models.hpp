#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "dpm/detector.hpp"
#include "jobs/declaration.hpp"
#include "jobs/named_files.hpp"

namespace tessera::detect {

/// What detect, prefilter-train and tune have in common.
struct SearchOptions {
  std::vector<std::string> model;
  NumberOr<double> threshold;
  double overlap = 0.5;
  Path prefilter;
  std::optional<double> prefilter_threshold;
  std::vector<std::string> only;
  Path annotations;
  dpm::Precision precision = dpm::Precision::exact;

  // The job's own options go before the last of these. prefilter-train leaves out the second.
  void declare_model(Fields& fields);
  void declare_detection(Fields& fields);
  void declare_rest(Fields& fields);

  [[nodiscard]] std::vector<Path> files_read(const Task& task) const;
  /// Refuses files that are not there, and options of `required` (flag, is given) that are missing.
  void check(const std::string& job, const std::vector<std::pair<std::string, bool>>& required = {}) const;
};

/// Collective. The models that --model names and --only picks, with their own thresholds. Each rank reads a share of
/// the files, since a model takes as long to read as a small image to search.
std::vector<dpm::Target> read_targets(Team& team, const SearchOptions& options);

/// Leaves out the models that can have no pre-filter, with a warning each. Refuses to leave none.
void keep_mixtures(std::vector<dpm::Target>& targets, std::vector<std::string>& warnings);

/// The models and the detector of the last task, which serve the next one unless it searches for something else.
struct KeptDetector {
  /// Collective. With no tallies. A detector that surveys takes only mixtures of stars.
  dpm::Detector& get(engine::Context& context, const SearchOptions& options, const dpm::ScanSettings& settings);

  std::vector<std::string> warnings;  ///< of the models that are left out

 private:
  std::pair<FileVersions, std::vector<std::string>> read_;
  std::vector<dpm::Target> targets_;
  std::tuple<std::optional<double>, bool, std::optional<double>> thresholds_;
  std::optional<dpm::Detector> detector_;
};

}  // namespace tessera::detect
