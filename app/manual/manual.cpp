#include "app/manual/manual.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/jobs.hpp"

namespace tessera::manual {

std::map<std::string, std::string> generated_files() {
  const auto commands = all_commands();
  return {{"reference.md", reference(commands)},
          {"tessera.1", man_page(commands)},
          {"completion.bash", bash_completion(commands)}};
}

std::string usage_of(const Command& command) {
  auto usage = "tessera " + command.name;
  for (auto left = command.input_names.size(); auto input : command.input_names) {
    if (left == 1 && command.last_input_repeats) input += "...";
    usage += left-- <= command.optional_inputs ? " [" + input + "]" : " " + input;
  }
  return command.takes_output ? usage + " -o FILE" : usage;
}

const Job* job_of(const Command& command) {
  const auto job = std::ranges::find(all_jobs(), command.name, &Job::name);
  return job == all_jobs().end() ? nullptr : &*job;
}

std::vector<Parameter> own_parameters(const Command& command) {
  auto own = command.parameters;
  if (job_of(command) == nullptr) return own;
  for (const auto& common : with_common_parameters({})) {
    std::erase_if(own, [&](const Parameter& parameter) { return parameter.name == common.name; });
  }
  return own;
}

std::string range_of(const Parameter& parameter) {
  const Parameter any;
  const bool has_min = parameter.min != any.min;
  const bool has_max = parameter.max != any.max;
  if (has_min && has_max) return fmt::format("{} to {}", parameter.min, parameter.max);
  if (has_min) return fmt::format("from {}", parameter.min);
  return has_max ? fmt::format("up to {}", parameter.max) : "";
}

}  // namespace tessera::manual
