#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "base/options.hpp"
#include "base/schema.hpp"
#include "engine/context.hpp"
#include "engine/result.hpp"

namespace tessera {

/// One task in progress, on one rank.
struct Run {
  engine::Context& context;
  const Task& task;
  const CommonOptions& common;
  engine::Result& result;
};

/// A job, in terms of its `Options`: a struct whose initial values are the defaults, with `void declare(Fields&)`.
/// The first fields are those of `Job`.
template <class Options>
struct Declaration {
  std::string name;
  std::string group;
  std::string help;
  std::vector<std::string> input_names;
  std::size_t optional_inputs = 0;
  bool last_input_repeats = false;
  std::vector<std::string> figures{};
  Schema (*schema)();
  Presentation (*presentation)() = nullptr;
  /// By default the inputs, and the files that the options name.
  std::vector<Path> (*files_read)(const Task&, const Options&) = nullptr;
  /// By default the result alone.
  std::vector<Path> (*files_written)(const Task&, const Options&) = nullptr;
  void (*check)(const Task&, const Options&) = nullptr;
  /// Collective, and any rank may throw. It begins in the stage "startup", and returns the job's own part of the
  /// summary. `backend`, `device`, `reduce`, `input_bytes` and `warnings` are filled in where it leaves them out.
  Json (*run)(Run&, const Options&);
  std::string (*describe)(const Json& summary);
};

/// Collective. Runs `fill` as one task of a job, into the task's file or its arrays.
std::shared_future<Outcome> run_task(engine::Context& context, const Task& task, const std::string& job,
                                     Schema (*schema)(), const std::function<Json(Run&)>& fill);

/// The inputs, and the files that the parameters of `table` name.
std::vector<Path> named_files(const Task& task, const std::vector<Parameter>& table);

template <class Options>
Job declare(const Declaration<Options>& job) {
  const auto with_options = [](auto* function) {
    return [function](const Task& task) { return function(task, options_from<Options>(task.parameters)); };
  };
  Job made{.name = job.name,
           .group = job.group,
           .help = job.help,
           .input_names = job.input_names,
           .optional_inputs = job.optional_inputs,
           .last_input_repeats = job.last_input_repeats,
           .parameters = with_common_parameters(parameters_of<Options>()),
           .figures = job.figures,
           .schema = job.schema,
           .presentation = job.presentation,
           .files_read = [](const Task& task) { return named_files(task, parameters_of<Options>()); },
           .files_written = [](const Task& task) { return std::vector{task.output}; },
           .check = [](const Task&) {},
           .run =
               [name = job.name, schema = job.schema, work = job.run](engine::Context& context, const Task& task) {
                 return run_task(context, task, name, schema,
                                 [&](Run& run) { return work(run, options_from<Options>(task.parameters)); });
               },
           .describe = job.describe};
  if (job.files_read != nullptr) made.files_read = with_options(job.files_read);
  if (job.files_written != nullptr) made.files_written = with_options(job.files_written);
  if (job.check != nullptr) made.check = with_options(job.check);
  return made;
}

}  // namespace tessera
