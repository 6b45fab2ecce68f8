#pragma once

#include "base/error.hpp"
#include "base/job.hpp"

namespace tessera {

/// What `--model` names, for a job that cannot do without it.
inline Path model_path(const Task& task) {
  const auto path = task.parameters.find<std::string>("model");
  if (!path) throw InputError("--model is missing; give the file that the training wrote");
  return *path;
}

}  // namespace tessera
