#pragma once

#include <string>
#include <vector>

#include "campaign/survey.hpp"

namespace tessera::campaign {

/// One warning, as several tasks gave it.
struct SharedWarning {
  std::string text;  ///< without the input's path at its start
  Index tasks = 0;
  std::size_t first_task = 0;
};

/// Those of the tasks that are done.
struct Warnings {
  Index count = 0;
  Index tasks = 0;                      ///< that gave any
  std::vector<SharedWarning> distinct;  ///< the commonest first
};

Warnings gather_warnings(const Survey& survey);

}  // namespace tessera::campaign
