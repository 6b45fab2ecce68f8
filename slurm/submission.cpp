#include "slurm/submission.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/job.hpp"
#include "slurm/options.hpp"
#include "slurm/scheduler.hpp"

namespace tessera::slurm {
namespace {

/// Slurm looks for placeholders in the whole path of a log, its working folder included. A `%` there must be doubled.
/// So must a backslash, which turns all placeholders off.
void add_log_option(std::vector<std::string>& options, const Path& folder, const Script& script) {
  const auto& name = folder.native();
  if (name.find_first_of("%\\") == std::string::npos) return;
  const char special = name.find('\\') == std::string::npos ? '%' : '\\';
  auto& option = options.emplace_back("--output=");
  for (const char letter : name) option.append(letter == special ? 2 : 1, letter);
  option += "/" + (special == '%' ? script.log_pattern : script.name + ".log");
}

void submit_one(const Script& script, const std::vector<std::string>& dependency, Submission& submission) {
  const auto path = submission.folder / (script.name + ".sh");
  WholeFile file(path, unique_owner());
  file.append(script.text);
  file.publish();
  // Variables such as SBATCH_ACCOUNT beat a script's directives, but not the command line.
  auto options = directives_in(script.text);
  // Paths are given here alone, since a directive cannot hold every name.
  options.push_back("--chdir=" + submission.folder.native());
  add_log_option(options, submission.folder, script);
  options.insert(options.end(), dependency.begin(), dependency.end());
  // Given several clusters, sbatch would choose anew for each job, and dependencies do not reach across.
  if (!submission.cluster.empty()) options.push_back("--clusters=" + submission.cluster);
  const auto job = submit_script(path, options, submission.remarks);
  if (!job.cluster.empty()) submission.cluster = job.cluster;
  submission.jobs.push_back({job.number, script.name});
}

}  // namespace

Allocation worker_allocation(const Settings& settings, Index ranks_per_task) {
  const Index gpus_per_node = settings.gpus_per_node;
  const Index nodes = settings.nodes.value_or(gpus_per_node > 0 ? divide_up(ranks_per_task, gpus_per_node) : 1);
  // Enough teams to give each GPU a rank, or each node.
  const Index places = nodes * std::max<Index>(1, gpus_per_node);
  const Index teams = settings.teams.value_or(std::max(places / ranks_per_task, divide_up(nodes, ranks_per_task)));
  return {teams * ranks_per_task, nodes, settings.threads.value_or(0), gpus_per_node};
}

Allocation point_allocation(const Settings& settings, Allocation asked, Index gpus) {
  const Index gpus_per_node = settings.gpus_per_node;
  if (asked.threads == 0) asked.threads = settings.threads.value_or(0);
  if (asked.nodes == 0 && gpus > 0 && gpus_per_node > 1) asked.nodes = divide_up(gpus, gpus_per_node);
  if (asked.nodes == 0) asked.nodes = std::min(asked.ranks, settings.nodes.value_or(1));
  asked.gpus_per_node = gpus > 0 ? divide_up(gpus, asked.nodes) : gpus_per_node;
  return asked;
}

Stage worker_stage(const Settings& settings, ScriptRequest request, Index workers, Index array_limit) {
  Stage stage;
  for (Index left = workers; left > 0; left -= stage.back().workers) {
    request.array_size = std::min(left, array_limit);
    stage.push_back({fmt::format("workers-{}", stage.size() + 1), worker_script(settings, request),
                     log_pattern(request), std::max<Index>(1, request.array_size)});
  }
  return stage;
}

Stage summary_stage(const Settings& settings, const std::string& name, const std::vector<std::string>& command) {
  // It uses no GPU, but a CUDA build cannot be loaded without the driver, and GPU partitions often insist on one.
  const Allocation allocation{.nodes = 1, .gpus_per_node = std::min<Index>(1, settings.gpus_per_node)};
  const ScriptRequest request{name, allocation, 0, command};
  return {{summary_script, plain_script(settings, request), log_pattern(request)}};
}

void submit(const std::vector<Stage>& stages, const Predecessors& predecessors, Submission& submission) {
  std::vector<std::string> jobs;
  auto previous = predecessors.to_end;
  try {
    for (const auto& stage : stages) {
      std::vector<std::string> options;
      std::vector<std::string> conditions;
      if (!previous.empty()) conditions.push_back(fmt::format("afterany:{}", fmt::join(previous, ":")));
      // The summary runs even if the rest never does.
      if (!predecessors.to_succeed.empty() && &stage != &stages.back()) {
        conditions.push_back(fmt::format("afterok:{}", fmt::join(predecessors.to_succeed, ":")));
        options.emplace_back("--kill-on-invalid-dep=yes");
      }
      if (!conditions.empty()) options.push_back(fmt::format("--dependency={}", fmt::join(conditions, ",")));
      previous.clear();
      for (const auto& script : stage) {
        submit_one(script, options, submission);
        previous.push_back(jobs.emplace_back(submission.jobs.back().number));
        record(submission);
      }
    }
  } catch (...) {
    cancel(jobs, submission.cluster);
    throw;
  }
}

}  // namespace tessera::slurm
