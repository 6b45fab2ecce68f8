#include "slurm/scheduler.hpp"

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/timers.hpp"
#include "slurm/answers.hpp"

namespace tessera::slurm {
namespace {

std::optional<Finished> ask(const std::vector<std::string>& command) {
  constexpr double max_seconds = 30;
  try {
    // A user's own filters for squeue would hide jobs.
    std::vector<std::string> unfiltered = {"env"};
    for (const auto* filter : {"ACCOUNT", "NAMES", "PARTITION", "QOS", "STATES", "USERS"}) {
      unfiltered.push_back(fmt::format("--unset=SQUEUE_{}", filter));
    }
    unfiltered.insert(unfiltered.end(), command.begin(), command.end());
    return Process(unfiltered).wait_for(max_seconds);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// "NUMBER STATE" for each part of the job that has not ended.
std::optional<std::string> queue_lines(const std::string& job) {
  const auto answer = ask({"squeue", "--noheader", "--jobs=" + job, "--format=%A %T"});
  if (answer && answer->code == 0) return answer->out;
  // Slurm forgets a job some minutes after its end.
  if (answer && answer->err.find("Invalid job id") != std::string::npos) return "";
  return std::nullopt;
}

}  // namespace

std::optional<Index> array_limit() {
  const auto answer = ask({"scontrol", "show", "config"});
  return answer ? array_limit_in(answer->out) : std::nullopt;
}

std::string submit_script(const Path& script, const std::vector<std::string>& options) {
  std::vector<std::string> command = {"sbatch", "--parsable"};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(script);
  const auto answer = with_prefix("cannot submit to Slurm from this machine", [&] { return Process(command).wait(); });
  if (answer.code != 0) {
    throw InputError(fmt::format("sbatch refused {}:\n{}", script.native(), trim(answer.err + answer.out)));
  }
  fmt::print(stderr, "{}", answer.err);
  if (const auto job = job_number_in(answer.out)) return *job;
  throw SystemError(fmt::format("sbatch gave no job number, but said: {}", answer.out));
}

void cancel(const std::vector<std::string>& jobs) {
  if (jobs.empty()) return;
  std::vector<std::string> command = {"scancel"};
  command.insert(command.end(), jobs.begin(), jobs.end());
  ask(command);
}

std::optional<bool> is_in_queue(const std::string& job) {
  const auto lines = queue_lines(job);
  return lines ? std::optional(!trim(*lines).empty()) : std::nullopt;
}

bool has_stopped(const std::string& job) {
  constexpr double answer_lasts_seconds = 5;
  static std::map<std::string, std::pair<Stopwatch, bool>> answers;
  const auto known = answers.find(job);
  if (known != answers.end() && known->second.first.seconds() < answer_lasts_seconds) return known->second.second;
  const auto lines = queue_lines(job);
  const bool stopped = lines && !may_have_processes(*lines, job);
  answers[job] = {Stopwatch(), stopped};
  return stopped;
}

}  // namespace tessera::slurm
