#include "slurm/submission.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/job.hpp"
#include "slurm/scheduler.hpp"

namespace tessera::slurm {

Allocation worker_allocation(const Parameters& settings, Index ranks_per_task) {
  const Index gpus_per_node = settings.get<Index>("gpus_per_node");
  const Index nodes =
      settings.find<Index>("nodes").value_or(gpus_per_node > 0 ? divide_up(ranks_per_task, gpus_per_node) : 1);
  // Enough teams to give each GPU a rank, or each node.
  const Index places = nodes * std::max<Index>(1, gpus_per_node);
  const Index teams =
      settings.find<Index>("teams").value_or(std::max(places / ranks_per_task, divide_up(nodes, ranks_per_task)));
  return {teams * ranks_per_task, nodes, settings.find<Index>("threads").value_or(0), gpus_per_node};
}

Allocation point_allocation(const Parameters& settings, Allocation asked, Index gpus) {
  const Index gpus_per_node = settings.get<Index>("gpus_per_node");
  if (asked.threads == 0) asked.threads = settings.find<Index>("threads").value_or(0);
  if (asked.nodes == 0 && gpus > 0 && gpus_per_node > 1) asked.nodes = divide_up(gpus, gpus_per_node);
  if (asked.nodes == 0) asked.nodes = std::min(asked.ranks, settings.find<Index>("nodes").value_or(1));
  asked.gpus_per_node = gpus > 0 ? divide_up(gpus, asked.nodes) : gpus_per_node;
  return asked;
}

Stage worker_stage(const Parameters& settings, ScriptRequest request, Index workers, Index array_limit) {
  Stage stage;
  for (Index left = workers; left > 0; left -= stage.back().workers) {
    request.array_size = std::min(left, array_limit);
    stage.push_back({fmt::format("workers-{}", stage.size() + 1), worker_script(settings, request),
                     std::max<Index>(1, request.array_size)});
  }
  return stage;
}

Stage summary_stage(const Parameters& settings, const std::string& name, const std::vector<std::string>& command) {
  // It uses no GPU, but a CUDA build cannot be loaded without the driver, and GPU partitions often insist on one.
  const Allocation allocation{.nodes = 1, .gpus_per_node = std::min<Index>(1, settings.get<Index>("gpus_per_node"))};
  return {{"summary", plain_script(settings, {name, allocation, 0, command})}};
}

std::vector<std::string> submit(const std::vector<Stage>& stages, const Path& folder,
                                const std::vector<std::string>& after) {
  std::vector<std::string> jobs;
  std::vector<std::string> previous;
  try {
    for (const auto& stage : stages) {
      // Paths are given here, since a directive cannot hold every name.
      std::vector<std::string> options = {"--chdir=" + folder.native()};
      std::vector<std::string> conditions;
      if (!previous.empty()) conditions.push_back(fmt::format("afterany:{}", fmt::join(previous, ":")));
      // The summary runs even if the rest never does.
      if (!after.empty() && &stage != &stages.back()) {
        conditions.push_back(fmt::format("afterok:{}", fmt::join(after, ":")));
        options.emplace_back("--kill-on-invalid-dep=yes");
      }
      if (!conditions.empty()) options.push_back(fmt::format("--dependency={}", fmt::join(conditions, ",")));
      previous.clear();
      for (const auto& script : stage) {
        const auto path = folder / (script.name + ".sh");
        WholeFile file(path, unique_owner());
        file.append(script.text);
        file.publish();
        previous.push_back(jobs.emplace_back(submit_script(path, options)));
      }
    }
  } catch (...) {
    cancel(jobs);
    throw;
  }
  return jobs;
}

}  // namespace tessera::slurm
