#include "base/job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/error.hpp"

namespace tessera {

std::vector<Parameter> with_common_parameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(),
             {{.name = "memory",
               .kind = bytes,
               .default_value = "auto",
               .help = "Most memory for a rank's buffers, such as 256M. auto: half of the rank's share of the node",
               .min = 1,
               .words = {"auto"},
               .changes_result = false},
              {.name = "seed", .kind = integer, .default_value = "0", .help = "Seed of all random choices", .min = 0},
              {.name = "compress", .kind = flag, .help = "Store large arrays with gzip", .changes_result = false},
              {.name = "overwrite", .kind = flag, .help = "Replace an existing result", .changes_result = false},
              {.name = "quiet", .kind = flag, .help = "Print nothing but errors", .changes_result = false},
              {.name = "json", .kind = flag, .help = "Print the summary as one JSON object", .changes_result = false}});
  return own;
}

void check_output(const Path& output, const std::vector<Path>& inputs, bool overwrite) {
  const auto folder = folder_of(output);
  if (::access((folder / ".").c_str(), W_OK | X_OK) != 0) {
    throw InputError(
        fmt::format("{}: cannot write in the folder {}: {}", output.string(), folder.string(), last_system_error()));
  }
  std::error_code failure;
  const auto found = status(output, failure);
  if (found.type() == std::filesystem::file_type::not_found && output.has_filename()) return;
  if (failure) throw InputError(fmt::format("'{}' cannot name a result: {}", output.string(), failure.message()));
  if (!is_regular_file(found)) {
    throw InputError(fmt::format("{}: is a folder or a device; give the name of a file", output.string()));
  }
  for (const auto& input : inputs) {
    if (equivalent(input, output, failure)) {
      throw InputError(fmt::format("{}: is also an input; give the result another name", output.string()));
    }
  }
  if (!overwrite) {
    throw InputError(fmt::format("{}: already exists; give --overwrite to replace it", output.string()));
  }
}

void check_outputs(const Job& job, const Task& task) {
  const auto inputs = job.files_read(task);
  for (const auto& output : job.files_written(task))
    check_output(output, inputs, task.parameters.get<bool>("overwrite"));
}

Index failed_items(const Json& summary) { return summary.value("failed_items", Index{0}); }

std::string unique_owner() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

}  // namespace tessera
