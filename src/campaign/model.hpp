#pragma once

#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/job.hpp"

namespace tessera::campaign {

constexpr Index max_tasks = 1'000'000;

/// Values that replace the campaign's own for some tasks.
using Setting = std::vector<std::pair<std::string, Value>>;

/// The inputs of one task, as they were written: absolute, or relative to the campaign's folder.
struct Source {
  std::vector<std::string> inputs;
  Setting own;
  std::string place{};  ///< of the row that gives `own`, for messages
};

struct Limit {
  std::string figure;
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool is_on_worst = false;  ///< each input must keep to it, and not only their mean
};

struct Goal {
  std::string figure;
  bool maximise = false;
};

struct Selection {
  std::vector<Goal> goals;  ///< one; or two, for a Pareto front, of which the first decides the best setting
  std::vector<Limit> limits;
};

/// One shape of machine in a scaling study. Zero means that the study does not say.
struct Point {
  Index ranks = 1;
  Index threads = 0;
  Index gpus = 0;
  Index nodes = 0;
  std::string reduce;
  Index size = 1;  ///< in the study's unit
};

struct Study {
  static constexpr const char* by_inputs = "inputs";

  bool weak = false;
  std::string grow;  ///< the parameter that a weak study multiplies, or `by_inputs`
  std::string unit;  ///< "cores", "GPUs" or "ranks"
  Index repeats = 1;
  std::vector<Point> points;
  std::vector<Index> sizes;  ///< the points' distinct sizes, ascending
  std::optional<double> file_system_bytes_per_second;
  std::optional<double> network_bytes_per_second;
};

struct TimeLimits {
  double task_seconds = std::numeric_limits<double>::infinity();
  double heartbeat_seconds = 180;  ///< of silence, after which a worker is dead; long enough for a busy file server
  double progress_seconds = 600;   ///< without progress, after which a team of several ranks has hung
};

struct Campaign {
  Path file;    ///< absolute, as are the next two
  Path folder;  ///< that holds the file
  Path output;
  std::string output_place;  ///< where the file names its output, for messages
  const Job* job = nullptr;
  Index ranks_per_task = 1;
  TimeLimits time_limits;
  Index job_memory_bytes = 0;  ///< as `[slurm]` states them, if it does
  std::string job_time;
  Parameters parameters;
  std::map<std::string, std::string> stated;  ///< the keys of `[parameters]`, with their places
  std::string sweep_place;
  std::vector<Source> sources;  ///< at least one; a job with no inputs has one that is empty
  std::vector<Setting> sweep;   ///< likewise
  std::optional<Selection> selection;
  std::optional<Study> study;
  std::vector<std::string> warnings;
};

bool has(const Setting& setting, const std::string& name);

/// The texts in `value` that name files: not the parameter's words, nor numbers.
std::span<std::string> files_in(const Parameter& parameter, Value& value);

/// "endmembers = 8, constraint = nnls".
std::string to_text(const Setting& setting);

}  // namespace tessera::campaign
