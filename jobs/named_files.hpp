#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/file.hpp"

// The files that a task's options name.
namespace tessera {

/// The result that `named` stands for. A pattern that matches one file will do, since the name of a campaign's result
/// holds a hash. `flag` is for the message.
Path one_result(const Path& named, const std::string& flag);

/// The result that `--model` names, for a job that cannot do without it.
Path required_model(const Path& named);

/// Equal from one task to the next if what was read from the files still holds.
using FileVersions = std::vector<std::pair<Path, FileStamp>>;
FileVersions versions_of(const std::vector<Path>& files);

}  // namespace tessera
