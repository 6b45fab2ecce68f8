#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/job.hpp"

// The files that a task's parameters name.
namespace tessera {

/// Empty if the parameter is unset.
Path file_in(const Task& task, const std::string& parameter);

/// As `file_in`, for another job's result. A pattern that matches one file will do, since the name of a campaign's
/// result holds a hash.
Path result_in(const Task& task, const std::string& parameter);

/// The result that `--model` names, for a job that cannot do without it.
Path model_path(const Task& task);

/// Equal from one task to the next if what was read from the files still holds.
using FileVersions = std::vector<std::pair<Path, FileStamp>>;
FileVersions versions_of(const std::vector<Path>& files);

}  // namespace tessera
