#include "jobs/named_files.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "io/images/frame_files.hpp"

namespace tessera {

Path one_result(const Path& named, const std::string& flag) {
  if (!io::names_a_set(named) || is_folder(named)) return named;
  const auto matches = io::frame_files(named);
  if (matches.size() == 1) return matches.front();
  throw InputError(fmt::format("{}: matches {} files, but {} takes one", named.string(), matches.size(), flag));
}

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
