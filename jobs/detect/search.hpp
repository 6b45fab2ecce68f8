#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "dpm/detector.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/named_files.hpp"

namespace tessera::detect {

/// One task's images, and the means to go through them.
struct Search {
  const io::ImageSet& images;
  Team& team;
  Timers& timers;
  Progress& progress;
  engine::Device& device;
  Index memory_bytes;

  /// Sets the precision, and shares out the memory.
  [[nodiscard]] dpm::ScanSettings settings(const Parameters& parameters) const;

  /// The summary's `backend`, `device`, `reduce` and `precision`, where `all` is the task's whole team.
  [[nodiscard]] Json machine_fields(const Parameters& parameters, const Team& all) const;

  /// Collective. Calls `use` for the images `own`, in order, while later ones are decoded.
  StreamReport for_each_picture(std::span<const Index> own, const std::string& label,
                                const std::function<void(Index image, const dpm::Picture&)>& use) const;

  /// Collective. As above, for their scans. Beside a GPU, `use` has a thread of its own, and the next scan goes ahead.
  StreamReport for_each_scan(std::span<const Index> own, const std::string& label, dpm::Detector& detector,
                             const std::function<void(Index image, const dpm::Scan&)>& use) const;
};

/// Collective. The models that --model names and --only picks. Each rank reads a share of the files, since a model
/// takes as long to read as a small image to search.
std::vector<dpm::Model> read_models(Team& team, const Task& task);

/// What the runner of detect or tune keeps from task to task.
class SearchTools {
 public:
  explicit SearchTools(Team& team) : team_(team) {}

  /// Collective. The task's models with their thresholds and pre-filters. Files that the last task read are not read
  /// again.
  std::vector<dpm::Target> targets(const Task& task);
  engine::Device& device();
  /// With no tallies. It is the last task's, unless that searched for something else.
  dpm::Detector& detector(std::vector<dpm::Target> targets, dpm::ScanSettings settings);

 private:
  Team& team_;
  FileVersions read_files_;
  Value read_only_;
  std::vector<dpm::Target> read_targets_;
  std::optional<engine::Device> device_;
  std::optional<dpm::Detector> detector_;
};

/// Leaves out the models that can have no pre-filter, with a warning each. Refuses to leave none.
void keep_mixtures(std::vector<dpm::Target>& targets, std::vector<std::string>& warnings);

/// Collective. Sums each model's tally over the ranks.
std::vector<dpm::PruningTally> pool_tallies(Team& team, dpm::Detector& detector);

/// The share of the hypotheses that one of a tally's thresholds rejects; 0 if there are none.
double pruned_share(const dpm::PruningTally& tally, Index threshold = 0);

std::vector<std::string> class_names(std::span<const dpm::Target> targets);

}  // namespace tessera::detect
