#include "base/job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/error.hpp"
#include "base/options.hpp"

namespace tessera {

Path Task::scratch_folder() const {
  return output.empty() ? std::filesystem::temp_directory_path() : folder_of(output);
}

void CommonOptions::declare(Fields& fields) {
  const Rules size{.min = 1, .words = {"auto"}, .is_size = true, .changes_result = false};
  const Rules of_the_run{.changes_result = false};
  fields.add("memory", memory,
             "Most memory for a rank's buffers, such as 256M. auto: half of the rank's share of the node", size);
  fields.add("gpu_memory", gpu_memory, "Most memory for a rank's buffers on its GPU. auto: its share of what is free",
             size);
  fields.choice("kernels", tuned_kernels, "portable runs the Kokkos kernels alone, without their tuned twins",
                {.words = {"tuned", "portable"}, .changes_result = false});
  fields.add("seed", seed, "Seed of all random choices", {.min = 0});
  fields.add("compress", compress, "Store large arrays with gzip", of_the_run);
  fields.add("overwrite", overwrite, "Replace an existing result", of_the_run);
  fields.add("quiet", quiet, "Print nothing but errors", of_the_run);
  fields.add("json", json, "Print the summary as one JSON object", of_the_run);
}

CommonOptions common_options(const Task& task) { return options_from<CommonOptions>(task.parameters); }

std::vector<Parameter> with_common_parameters(std::vector<Parameter> own) {
  for (auto& parameter : parameters_of<CommonOptions>()) own.push_back(std::move(parameter));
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
  for (const auto& output : job.files_written(task)) check_output(output, inputs, common_options(task).overwrite);
}

Index failed_items(const Json& summary) { return summary.value("failed_items", Index{0}); }

std::string unique_owner() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

}  // namespace tessera
