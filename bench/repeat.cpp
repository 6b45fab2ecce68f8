// Runs one task several times in one process, as a campaign's worker would, and prints a line of JSON for each run.
//   tessera-repeat JOB INPUT -o RESULT.h5 --runs N [the job's flags]

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/commands/command.hpp"
#include "app/process.hpp"
#include "engine/context.hpp"
#include "jobs/jobs.hpp"

namespace tessera {
namespace {

ExitCode repeat(const Job& job, const Invocation& invocation, Team& team) {
  Task task{invocation.inputs, invocation.output, invocation.parameters, unique_owner()};
  team.broadcast_resized(task.owner);
  if (team.is_first()) check_outputs(job, task);
  engine::Context context(team);
  for (Index run = 0; run < task.parameters.get<Index>("runs"); ++run) {
    if (team.is_first()) remove(task.output);
    const auto outcome = job.run(context, task).get();
    if (!team.is_first()) continue;
    auto figures = Json::parse(outcome.summary);
    figures["seconds_to_close"] = outcome.seconds_to_close;
    figures["seconds_to_sync"] = outcome.seconds_to_sync;
    fmt::print("{}\n", to_text(figures));
  }
  return ExitCode::done;
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) try {
  using namespace tessera;
  prepare_process();
  std::vector<Command> commands;
  for (const auto& job : all_jobs()) {
    auto& command = commands.emplace_back(job_command(job));
    command.parameters.push_back({.name = "runs", .kind = Parameter::Kind::integer, .default_value = "10", .min = 1});
    command.run = [&job](const Invocation& invocation, Team& team) { return repeat(job, invocation, team); };
  }
  std::optional<Team> world;
  run_command_line(commands, argc, argv, world);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tessera-repeat: %s\n", error.what());
  return 1;
}
