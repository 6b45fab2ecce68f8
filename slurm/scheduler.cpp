#include "slurm/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/timers.hpp"

namespace tessera::slurm {
namespace {

std::optional<Finished> ask(const std::vector<std::string>& command) {
  constexpr double most_seconds = 30;
  try {
    // A user's own filters for squeue would hide jobs.
    std::vector<std::string> unfiltered = {"env"};
    for (const auto* filter : {"ACCOUNT", "NAMES", "PARTITION", "QOS", "STATES", "USERS"}) {
      unfiltered.push_back(fmt::format("--unset=SQUEUE_{}", filter));
    }
    unfiltered.insert(unfiltered.end(), command.begin(), command.end());
    return Process(unfiltered).wait_for(most_seconds);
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

std::optional<Index> number_after(std::string_view text, std::string_view key) {
  const auto place = text.find(key);
  if (place == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(text.find('=', place) + 1));
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
}

}  // namespace

std::optional<Index> array_limit() {
  const auto answer = ask({"scontrol", "show", "config"});
  const auto limit = answer ? number_after(answer->out, "MaxArraySize") : std::nullopt;
  if (!limit) return std::nullopt;
  return std::min(*limit, number_after(answer->out, "max_array_tasks").value_or(*limit));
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
  // A site's wrapper may print before it, and a cluster's name may follow it.
  const auto lines = split_lines(trim(answer.out));
  const auto job = lines.empty() ? "" : std::string(split(lines.back(), ';').front());
  if (!parse_integer(job)) throw SystemError(fmt::format("sbatch gave no job number, but said: {}", answer.out));
  return job;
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
  const bool stopped = lines && std::ranges::none_of(split_lines(*lines), [&](std::string_view line) {
                         return line.starts_with(job + " ") && !line.ends_with(" PENDING");
                       });
  answers[job] = {Stopwatch(), stopped};
  return stopped;
}

}  // namespace tessera::slurm
