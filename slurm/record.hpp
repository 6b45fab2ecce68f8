#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

// Which jobs were submitted for a campaign, and which of them Slurm still has.

namespace tessera::slurm {

struct SubmittedJob {
  std::string number;
  std::string script;  ///< "workers-1", "point-0" or "summary"
};

/// The jobs of one `submit`. They run in `folder`, which holds their scripts, their logs and this record.
struct Submission {
  Path folder;
  std::string work;     ///< differs between submissions if their tasks do
  std::string cluster;  ///< as in `JobId`
  std::vector<SubmittedJob> jobs;
  std::string remarks{};  ///< what sbatch said on standard error; not recorded
};

/// Holds the folders of a campaign's submissions.
Path submissions_folder(const Path& output);

void record(const Submission& submission);

struct QueuedJob : SubmittedJob {
  Index running = 0;  ///< elements of its array
  Index pending = 0;
  std::string reason{};  ///< why the first of those waits
};

/// A submission, and those of its jobs that run or wait to.
struct Queued {
  Submission submission;
  std::vector<QueuedJob> jobs;

  [[nodiscard]] std::vector<std::string> numbers() const;
};

/// Oldest first, without the submissions that have ended. Nothing if Slurm cannot be asked; it is asked only if the
/// campaign was ever submitted.
std::optional<std::vector<Queued>> find_queued(const Path& output);

/// As `has_stopped_on`, for a worker of the campaign. It does not say on which cluster it runs, so each is asked.
bool worker_has_stopped(const Path& output, const std::string& job);

}  // namespace tessera::slurm
