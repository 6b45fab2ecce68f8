#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/portable.hpp"

// What Slurm's commands print.

namespace tessera::slurm {

/// The most elements of an array, from `scontrol show config`.
std::optional<Index> array_limit_in(std::string_view config);

/// From `sbatch --parsable`.
std::optional<std::string> job_number_in(std::string_view answer);

/// Whether squeue's lines of "NUMBER STATE" show that the job has started and not ended.
bool may_have_processes(std::string_view queue, const std::string& job);

}  // namespace tessera::slurm
