#pragma once

#include <fmt/core.h>

#include "base/error.hpp"
#include "io/images/frame_files.hpp"

namespace tessera {

/// The file that `flag` names. It may be given by a pattern, since the name of a campaign's result holds a hash.
inline Path one_match(const Path& named, std::string_view flag) {
  std::error_code ignored;
  if (!io::names_a_set(named) || is_directory(named, ignored)) return named;
  const auto matches = io::frame_files(named);
  if (matches.size() == 1) return matches.front();
  throw InputError(fmt::format("{}: matches {} files, but {} takes one", named.string(), matches.size(), flag));
}

}  // namespace tessera
