#pragma once

#include "io/result/result_file.hpp"

namespace tessera::io {

/// Adds /skipped unless there are no `rows`. They index the result's `list` ("images"), of which one is an `item`.
inline void add_skipped(ResultFile& file, const std::string& list, const std::string& item,
                        const std::vector<Index>& rows, const std::vector<std::string>& reasons) {
  if (rows.empty()) return;
  const auto skip = file.add_counting_dimension("skip", std::ssize(rows), item + " that was skipped");
  file.add({"skipped/" + item, {skip}, "index into /" + list, ""}, rows);
  file.add({"skipped/reason", {skip}, "why the " + item + " was skipped", ""}, reasons);
}

}  // namespace tessera::io
