#pragma once

#include <vector>

#include "base/job.hpp"

namespace tessera::detect {

std::vector<Parameter> detect_parameters();
std::vector<Parameter> training_parameters();
std::vector<Parameter> tune_parameters();

/// Empty if the parameter is unset.
Path file_in(const Task& task, const std::string& parameter);
Path prefilter_file(const Task& task);
std::vector<Path> model_files(const Task& task);

/// Completes what the three jobs have in common: their inputs, files and checks. `required` names parameters.
Job on_images_and_models(Job job, std::vector<std::string> required);

}  // namespace tessera::detect
