#pragma once

#include <string>
#include <vector>

#include "app/doctor/examination.hpp"

namespace tessera::doctor {

struct Finding {
  std::string name;  ///< public, for scripts
  bool stops_jobs;   ///< otherwise jobs work, but slowly or in part
  std::string message;
};

/// The usual mistakes that `seen` shows, each once, with its fix.
std::vector<Finding> findings_in(const Examination& seen);

}  // namespace tessera::doctor
