#include "app/campaign/local_study.hpp"

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "app/commands/terminal.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "engine/device.hpp"
#include "team/launcher.hpp"

namespace tessera {
namespace {

/// The first `count` of the GPUs that this process may use. CUDA ignores numbers past the last card; ranks then share
/// cards, and the point is marked so.
std::string first_gpus(Index count) {
  const auto visible = environment("CUDA_VISIBLE_DEVICES");
  const auto given = split(visible, ',');
  std::vector<std::string> chosen;
  for (Index gpu = 0; gpu < count && (visible.empty() || gpu < std::ssize(given)); ++gpu) {
    chosen.push_back(visible.empty() ? std::to_string(gpu) : std::string(given[gpu]));
  }
  return fmt::format("{}", fmt::join(chosen, ","));
}

Finished run_point(const campaign::Campaign& campaign, Index number, const campaign::RunOptions& options) {
  const auto& point = campaign.study->points[number];
  std::vector<std::string> command = {this_program(),         "run",    campaign.file, "--point",
                                      std::to_string(number), "--json", "--quiet"};
  if (options.fail_fast) command.emplace_back("--fail-fast");
  if (options.redo_outdated) command.emplace_back("--redo-outdated");
  if (point.ranks > 1) {
    command.insert(command.begin(), {"mpirun", "--bind-to", "none", "-n", std::to_string(point.ranks)});
  }
  auto variables = permissive_mpirun_variables();
  // Within an allocation MPICH's mpirun goes through srun, whose PMIx variables would make the ranks abort.
  variables["SLURM_MPI_TYPE"] = "none";
  if (point.threads > 0) variables["OMP_NUM_THREADS"] = std::to_string(point.threads);
  if (point.gpus > 0) variables["CUDA_VISIBLE_DEVICES"] = first_gpus(point.gpus);
  Process process(command, variables);
  while (signal_flag().signal() == 0) {
    if (auto finished = process.wait_for(0.1)) return *finished;
  }
  process.signal(SIGUSR1);
  return process.wait();
}

}  // namespace

std::vector<Index> unfinished_points(const campaign::Survey& survey, bool retry_failed) {
  std::set<Index> points;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const auto state = survey[task].state;
    if (state != campaign::State::done && (retry_failed || state != campaign::State::failed))
      points.insert(survey.entries()[task].point);
  }
  return {points.begin(), points.end()};
}

campaign::RunTally run_study_here(const campaign::Survey& survey, const campaign::RunOptions& options) {
  const auto& campaign = survey.campaign();
  const auto& points = campaign.study->points;
  if (points.front().gpus > 0 && !engine::Device::is_gpu()) {
    throw InputError(
        fmt::format("{}: the study is over GPUs, but this tessera was built without CUDA", campaign.file.native()));
  }
  campaign::RunTally tally;
  for (const Index number : unfinished_points(survey, false)) {
    const auto name = to_text(points[number]);
    if (points[number].nodes > 1) {
      fmt::print(stderr, "tessera: the point {} needs several nodes, so it is left for tessera submit\n", name);
      continue;
    }
    if (!options.quiet) fmt::print(stderr, "tessera: point {} of {}: {}\n", number + 1, points.size(), name);
    const auto finished = run_point(campaign, number, options);
    tally.signalled = signal_flag().signal() != 0;
    if (const auto report = Json::parse(finished.out, nullptr, false); report.is_object()) {
      tally.tasks_run += report.at("tasks_run").get<Index>();
      tally.queue_seconds += report.at("queue_seconds").get<double>();
      if (options.fail_fast && report.at("failed").get<Index>() > survey.count(campaign::State::failed)) break;
    } else if (!tally.signalled) {
      throw SystemError(fmt::format("the point {} ended with code {}:\n{}", name, finished.code, trim(finished.err)));
    }
    if (tally.signalled) break;
  }
  return tally;
}

}  // namespace tessera
