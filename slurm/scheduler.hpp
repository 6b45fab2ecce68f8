#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

// Calls of Slurm's own commands. None needs an accounting database.

namespace tessera::slurm {

/// The most elements that an array may have; 0 where arrays are turned off. Nothing if Slurm cannot be asked.
std::optional<Index> array_limit();

/// Returns the job's number. A refusal is an input error that holds all that sbatch said.
std::string submit_script(const Path& script, const std::vector<std::string>& options);

void cancel(const std::vector<std::string>& jobs);

/// Whether any part of the job is still waiting or running. Nothing if Slurm cannot be asked.
std::optional<bool> is_in_queue(const std::string& job);

/// Whether no process of the job, or of that element of an array, can be left; false if Slurm cannot be asked. An
/// answer serves for a few seconds, to spare the controller.
bool has_stopped(const std::string& job);

}  // namespace tessera::slurm
