#pragma once

#include <vector>

#include "base/job.hpp"
#include "jobs/named_files.hpp"

namespace tessera::detect {

std::vector<Parameter> detect_parameters();
std::vector<Parameter> training_parameters();
std::vector<Parameter> tune_parameters();

std::vector<Path> model_files(const Task& task);

/// Completes what the three jobs have in common: their inputs, files and checks. `required` names parameters.
Job on_images_and_models(Job job, std::vector<std::string> required);

}  // namespace tessera::detect
