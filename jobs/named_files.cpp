#include "jobs/named_files.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "io/images/frame_files.hpp"

namespace tessera {

Path file_in(const Task& task, const std::string& parameter) {
  return task.parameters.find<std::string>(parameter).value_or("");
}

Path result_in(const Task& task, const std::string& parameter) {
  return one_result(file_in(task, parameter), Parameter{parameter}.flag());
}

Path one_result(const Path& named, const std::string& flag) {
  std::error_code ignored;
  if (!io::names_a_set(named) || is_directory(named, ignored)) return named;
  const auto matches = io::frame_files(named);
  if (matches.size() == 1) return matches.front();
  throw InputError(fmt::format("{}: matches {} files, but {} takes one", named.string(), matches.size(), flag));
}

Path model_path(const Task& task) { return required_model(file_in(task, "model")); }

Path required_model(const Path& named) {
  auto path = one_result(named, "--model");
  if (path.empty()) throw InputError("--model is missing; give the file that the training wrote");
  return path;
}

FileVersions versions_of(const std::vector<Path>& files) {
  FileVersions versions;
  for (const auto& file : files) versions.emplace_back(file, stamp_of(file));
  return versions;
}

}  // namespace tessera
