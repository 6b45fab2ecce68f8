#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "slurm/answers.hpp"

// Calls of Slurm's own commands. None needs an accounting database, unless it names a cluster; "" names none.

namespace tessera::slurm {

/// The most elements that an array may have; 0 where arrays are turned off. Nothing if Slurm cannot be asked.
std::optional<Index> array_limit(const std::string& cluster);

/// A refusal is an input error that holds all that sbatch said. Otherwise that is added to `remarks`.
JobId submit_script(const Path& script, const std::vector<std::string>& options, std::string& remarks);

/// Returns why it failed, if it did.
std::optional<std::string> cancel(const std::vector<std::string>& jobs, const std::string& cluster);

/// The parts of these jobs that have not ended. Nothing if Slurm cannot be asked.
std::optional<std::vector<QueueRow>> queue_rows(const std::vector<std::string>& jobs, const std::string& cluster);

/// Whether no process of the job, or of that element of an array, can be left; false if Slurm cannot be asked. An
/// answer serves for a few seconds, to spare the controller.
bool has_stopped_on(const std::string& cluster, const std::string& job);

}  // namespace tessera::slurm
