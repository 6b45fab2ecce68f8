#include "slurm/scheduler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/timers.hpp"
#include "team/node.hpp"

namespace tessera::slurm {
namespace {

using Words = std::vector<std::string>;

/// What `env` exits with if it finds no such program.
constexpr int no_such_program = 127;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

/// A user's own filters would hide jobs, and these two settings of sbatch suit no script of a campaign.
bool misleads_commands(std::string_view name) {
  return starts_with_any(name, {"SQUEUE_", "SCANCEL_", "SCONTROL_"}) || name == "SBATCH_WAIT" ||
         name == "SBATCH_ARRAY_INX";
}

/// sbatch hands the whole environment on, and a new job's srun and MPI would take these for their own.
bool describes_this_job(std::string_view name) {
  if (starts_with_any(name, {"SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT"})) return false;
  if (starts_with_any(name, {"SLURM_", "SLURMD_", "SRUN_"})) return !environment("SLURM_JOB_ID").empty();
  if (starts_with_any(name, {"OMPI_", "PMIX_MCA_"})) return !environment("OMPI_COMM_WORLD_SIZE").empty();
  return starts_with_any(name, {"PMIX_", "PMI_", "MPI_LOCAL", "HYDI_"});
}

Words in_clean_environment(const Words& command) {
  Words words = {"env"};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const auto name = split(*variable, '=').front();
    if (misleads_commands(name) || describes_this_job(name)) words.push_back(fmt::format("--unset={}", name));
  }
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

std::optional<Finished> ask(Words command, const std::string& cluster) {
  constexpr double max_seconds = 30;
  if (!cluster.empty()) command.insert(command.begin() + 1, "--clusters=" + cluster);
  try {
    return Process(in_clean_environment(command)).wait_for(max_seconds);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// A line for each part of the jobs that has not ended, in hidden partitions too.
std::optional<std::string> queue_lines(const Words& jobs, const std::string& cluster, std::string_view format) {
  const auto answer = ask({"squeue", "--noheader", "--all", "--array", fmt::format("--jobs={}", fmt::join(jobs, ",")),
                           fmt::format("--format={}", format)},
                          cluster);
  if (answer && answer->code == 0) return answer->out;
  // Slurm forgets a job some minutes after its end.
  if (answer && answer->err.find("Invalid job id") != std::string::npos) return "";
  return std::nullopt;
}

}  // namespace

std::optional<Index> array_limit(const std::string& cluster) {
  const auto answer = ask({"scontrol", "show", "config"}, cluster);
  return answer ? array_limit_in(answer->out) : std::nullopt;
}

JobId submit_script(const Path& script, const Words& options, std::string& remarks) {
  Words command = {"sbatch", "--parsable"};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(script);
  const auto answer = Process(in_clean_environment(command)).wait();
  if (answer.code == no_such_program) {
    throw InputError("cannot submit to Slurm from this machine: there is no sbatch on the PATH");
  }
  if (answer.code != 0) {
    throw InputError(fmt::format("sbatch refused {}:\n{}", script.native(), trim(answer.err + answer.out)));
  }
  remarks += answer.err;
  if (const auto job = job_id_in(answer.out)) return *job;
  throw SystemError(fmt::format("sbatch gave no job number, but said: {}", answer.out));
}

std::optional<std::string> cancel(const Words& jobs, const std::string& cluster) {
  if (jobs.empty()) return std::nullopt;
  Words command = {"scancel"};
  // The last first, so that none starts because an earlier one has ended.
  command.insert(command.end(), jobs.rbegin(), jobs.rend());
  const auto answer = ask(command, cluster);
  if (!answer) return "scancel did not answer";
  return answer->code == 0 ? std::nullopt : std::optional(std::string(trim(answer->err)));
}

std::optional<std::vector<QueueRow>> queue_rows(const Words& jobs, const std::string& cluster) {
  const auto lines = queue_lines(jobs, cluster, queue_row_format);
  return lines ? std::optional(queue_rows_in(*lines)) : std::nullopt;
}

bool has_stopped_on(const std::string& cluster, const std::string& job) {
  constexpr double answer_lasts_seconds = 5;
  static std::map<std::pair<std::string, std::string>, std::pair<Stopwatch, bool>> answers;
  const auto known = answers.find({cluster, job});
  if (known != answers.end() && known->second.first.seconds() < answer_lasts_seconds) return known->second.second;
  const auto lines = queue_lines({job}, cluster, "%A %T");
  const bool stopped = lines && !may_have_processes(*lines, job);
  answers[{cluster, job}] = {Stopwatch(), stopped};
  return stopped;
}

}  // namespace tessera::slurm
