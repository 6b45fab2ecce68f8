#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/portable.hpp"

// What Slurm's commands print.

namespace tessera::slurm {

/// The most elements of an array, from `scontrol show config`.
std::optional<Index> array_limit_in(std::string_view config);

/// Each cluster numbers its own jobs.
struct JobId {
  std::string number;
  std::string cluster;  ///< "" for the one that Slurm's commands ask by default
};

/// From `sbatch --parsable`, or from plain `sbatch` where a site's wrapper drops that option.
std::optional<JobId> job_id_in(std::string_view answer);

bool is_job_number(std::string_view text);

/// A job, or one element of an array.
struct QueueRow {
  std::string number;  ///< that of the whole array
  std::string state;
  std::string reason;  ///< why it waits
  std::string folder;  ///< where it runs
};

/// The `--format` of squeue that `queue_rows_in` reads.
constexpr std::string_view queue_row_format = "%F %T %r|%Z";
std::vector<QueueRow> queue_rows_in(std::string_view queue);

/// Whether squeue's lines of "NUMBER STATE" show that the job has started and not ended.
bool may_have_processes(std::string_view queue, const std::string& job);

}  // namespace tessera::slurm
