#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/job.hpp"

namespace tessera::campaign {

/// The job's own figures, and those that every summary has.
std::vector<std::string> figure_names(const Job& job);

/// The number at a dotted name such as "seconds.total"; of a list, the first.
std::optional<double> figure_in(const Json& summary, const std::string& name);

}  // namespace tessera::campaign
