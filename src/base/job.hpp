#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/parameters.hpp"
#include "base/progress.hpp"

namespace tessera {

class Fields;
class Team;
struct ArraySet;
struct Dataset;
struct Presentation;
using Schema = std::vector<Dataset>;
namespace engine {
class Context;
}

/// One job on one input with one set of parameters.
struct Task {
  std::vector<Path> inputs;
  Path output;
  Parameters parameters;
  std::string owner;        ///< names the temporary files; the same on all ranks of a team, and unique among teams
  std::string identity{};   ///< of a campaign's task; stored in the result, which is thereby known again
  bool keeps_files = true;  ///< false for a warm-up, whose files are written and then removed
  std::shared_ptr<ArraySet> arrays{};  ///< if set, the result goes here, on the first rank, and `output` is empty
  bool keeps_maps_on_gpu = false;      ///< of `arrays`
  std::shared_ptr<const Task> next{};  ///< a hint of what the team does after this, which a job may start to read

  /// Where data that does not fit in memory may lie, in files with no name.
  [[nodiscard]] Path scratch_folder() const;
};

/// The options that every job takes.
struct CommonOptions {
  std::optional<Index> memory;
  std::optional<Index> gpu_memory;
  bool tuned_kernels = true;
  Index seed = 0;
  bool compress = false;
  bool overwrite = false;
  bool quiet = false;
  bool json = false;

  void declare(Fields& fields);
};

CommonOptions common_options(const Task& task);

/// What a finished task reports, on the first rank of its team. Besides the job's own figures, the summary has
/// `warnings`, `input_bytes` and `output_bytes`, and for a job on a set, `failed_items`: how many were skipped.
struct Outcome {
  std::string summary;          ///< a JSON object, as stored in the result
  double seconds_to_close = 0;  ///< from the start of the task until the result was closed
  double seconds_to_sync = 0;   ///< from then until it was on disk under its final name
};

/// What the command line, campaigns and Python know of a job. "jobs/declaration.hpp" makes one from typed options.
struct Job {
  std::string name;
  std::string group{};  ///< its subject: "Hyperspectral"
  std::string help;
  std::vector<std::string> input_names;  ///< one for each input: "CUBE"
  std::size_t optional_inputs = 0;       ///< so many of the last may be left out
  bool last_input_repeats = false;       ///< IMAGES...
  std::vector<Parameter> parameters;
  /// The summary's own numbers, as a campaign's `[select]` names them: "rms_residual", "seconds.statistics".
  std::vector<std::string> figures;
  Schema (*schema)() = nullptr;
  /// Its own formats and figures, beyond those that the schema gives it; may be null.
  Presentation (*presentation)() = nullptr;

  /// Every file whose contents decide the result, found without reading any.
  std::function<std::vector<Path>(const Task&)> files_read;
  /// Every file that the task makes, the result first.
  std::function<std::vector<Path>(const Task&)> files_written;
  /// Refuses what headers and parameters alone show to be wrong, before any device is started.
  std::function<void(const Task&)> check;
  /// Collective. A team of one may still be writing when this returns; the future is ready once the result is whole.
  std::function<std::shared_future<Outcome>(engine::Context&, const Task&)> run{};
  /// A summary in a few lines of plain words.
  std::function<std::string(const Json&)> describe;
};

/// `own`, followed by the parameters that every job takes.
std::vector<Parameter> with_common_parameters(std::vector<Parameter> own);

/// Refuses a file that cannot be written, would replace an input, or exists while `overwrite` is not set.
void check_output(const Path& output, const std::vector<Path>& inputs, bool overwrite);
void check_outputs(const Job& job, const Task& task);

/// How many items of a set the summary says were skipped.
Index failed_items(const Json& summary);

/// A name for `Task::owner` that no other process uses.
std::string unique_owner();

}  // namespace tessera
