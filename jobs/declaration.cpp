#include "jobs/declaration.hpp"

#include <algorithm>

#include "engine/gpu_arrays.hpp"
#include "io/result/result_file.hpp"

namespace tessera {

std::shared_future<Outcome> run_task(engine::Context& context, const Task& task, const std::string& job,
                                     Schema (*schema)(), const std::function<Json(Run&)>& fill) {
  auto& team = context.team();
  const auto common = common_options(task);
  context.begin_task({job, common.memory, common.gpu_memory,
                      common.tuned_kernels ? engine::Kernels::tuned : engine::Kernels::portable});
  const auto make_store = [&] {
    if (!task.arrays) return io::result_file(team, task);
    if (!task.keeps_maps_on_gpu) return engine::memory_store(team, task.arrays, std::nullopt);
    context.device();
    return engine::memory_store(team, task.arrays, engine::current_card());
  };
  const auto summarise = [&](engine::Result& result) {
    context.timers().begin_stage("startup");
    Run run{context, task, common, result};
    auto summary = fill(run);
    summary.emplace("warnings", Json::array());
    summary.emplace("input_bytes", 0);
    if (summary.emplace("backend", engine::Device::backend()).second && context.has_device())
      summary.emplace("device", context.device().name());
    summary.emplace("reduce", team.size() > 1 ? "mpi" : "none");
    return summary;
  };
  return context.kept<engine::ResultWriter>().write({team, job, schema, task, make_store, context.shared_timers()},
                                                    summarise);
}

std::vector<Path> named_files(const Task& task, const std::vector<Parameter>& table) {
  auto files = task.inputs;
  for (const auto& parameter : table) {
    if (!parameter.takes_file) continue;
    auto names = task.parameters.find<std::vector<std::string>>(parameter.name).value_or(std::vector<std::string>{});
    if (const auto name = task.parameters.find<std::string>(parameter.name)) names.push_back(*name);
    for (const auto& name : names) {
      if (std::ranges::count(parameter.words, name) == 0) files.emplace_back(name);
    }
  }
  return files;
}

}  // namespace tessera
