#include "app/commands/single_task.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "app/commands/terminal.hpp"
#include "base/options.hpp"
#include "base/text.hpp"
#include "engine/context.hpp"

namespace tessera {
namespace {

void report(const Job& job, const CommonOptions& options, const Outcome& outcome) {
  const auto summary = Json::parse(outcome.summary);
  for (const auto& warning : options.quiet ? Json::array() : summary.at("warnings")) {
    fmt::print(stderr, "tessera: warning: {}\n", warning.get<std::string>());
  }
  if (options.json) {
    fmt::print("{}\n", outcome.summary);
  } else if (!options.quiet) {
    fmt::print("{}Result: {} ({:.2f} s)\n", job.describe(summary), summary.at("result").get<std::string>(),
               outcome.seconds_to_close + outcome.seconds_to_sync);
  }
}

/// The owners of the temporary files that other runs towards this result have made. Those of a run that starts later
/// must stay: MPI-IO hangs if a file vanishes while the ranks open it.
std::set<std::string> earlier_owners(const Task& task, const std::string& any_run) {
  std::set<std::string> owners;
  const auto folder = folder_of(task.output);
  if (::access(folder.c_str(), R_OK) != 0) return owners;
  for (const auto& name : names_in(folder)) {
    if (name.starts_with("." + any_run + "-")) owners.insert(name.substr(1, task.owner.size()));
  }
  return owners;
}

/// Collective. A later run that finishes first removes this one's temporary files, which shows in many ways.
Outcome run_unless_overtaken(const Job& job, engine::Context& context, const Task& task) {
  auto& team = context.team();
  const auto before = stamp_of(task.output);
  Outcome outcome;
  try {
    team.together([&] { outcome = job.run(context, task).get(); });
  } catch (const Error& error) {
    const auto now = stamp_of(task.output);
    bool is_overtaken = error.code() != ExitCode::stopped && now.exists() && now != before;
    team.broadcast(std::span(&is_overtaken, 1));
    if (!is_overtaken) throw;
    throw SystemError(task.output.string() + ": another run wrote it while this one worked, and it is kept");
  }
  return outcome;
}

/// HDF5 under such a name would open in none of the programs that the name promises.
void refuse_exported_name(const Job& job, const Task& task) {
  constexpr std::array extensions = {".tif", ".tiff", ".hdr",  ".img", ".bsq", ".png",  ".pfm", ".ply",
                                     ".sli", ".csv",  ".json", ".txt", ".pts", ".onnx", ".h",   ".html"};
  const auto extension = lower_case(task.output.extension().string());
  const bool writes_result_alone = job.files_written(task).size() == 1;
  if (!writes_result_alone || std::ranges::count(extensions, extension) == 0) return;
  const auto result = Path(task.output).replace_extension(".h5").string();
  throw InputError(fmt::format("{0}: a result is an HDF5 file; give -o {1}, then run: tessera {2} {1} -o {0}",
                               task.output.string(), result, extension == ".html" ? "report" : "export"));
}

ExitCode run_task(const Job& job, const Invocation& invocation, Team& team) {
  catch_stop_signals();
  // Each of CUDA's eight queues lengthens its start and its exit, which outlast the work on a cube. One is enough
  // there.
  if (job.input_names == std::vector<std::string>{"CUBE"}) ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  const auto options = options_from<CommonOptions>(invocation.parameters);
  engine::Context context(team, progress_on_stderr(team.is_first() && !options.quiet));
  const auto outcome = run_to_file(job, context, invocation);
  context.progress().clear();
  Index skipped = 0;
  if (team.is_first()) {
    report(job, options, outcome);
    skipped = failed_items(Json::parse(outcome.summary));
  }
  team.broadcast(std::span(&skipped, 1));
  return skipped > 0 ? ExitCode::some_failed : ExitCode::done;
}

}  // namespace

Outcome run_to_file(const Job& job, engine::Context& context, const Invocation& invocation) {
  auto& team = context.team();
  // Every run towards this result shares the start of its owner, by which the next finds what a killed one left.
  const auto any_run = fmt::format("{:016x}", hash_value(invocation.output.filename()));
  Task task{invocation.inputs, invocation.output, invocation.parameters, any_run + "-" + unique_owner()};
  team.broadcast_resized(task.owner);
  std::set<std::string> earlier;
  if (team.is_first()) {
    job.check(task);
    check_outputs(job, task);
    refuse_exported_name(job, task);
    earlier = earlier_owners(task, any_run);
  }
  team.agree();
  auto outcome = run_unless_overtaken(job, context, task);
  for (const auto& owner : earlier) remove_temporary_files(folder_of(task.output), owner);
  return outcome;
}

Command job_command(const Job& job) {
  return {.name = job.name,
          .help = job.help,
          .input_names = job.input_names,
          .optional_inputs = job.optional_inputs,
          .last_input_repeats = job.last_input_repeats,
          .takes_output = true,
          .parameters = job.parameters,
          .run = [&job](const Invocation& invocation, Team& team) { return run_task(job, invocation, team); },
          .uses_ranks = true,
          .group = job.group};
}

}  // namespace tessera
