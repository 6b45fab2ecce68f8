#include "slurm/script.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "team/launcher.hpp"

namespace tessera::slurm {
namespace {

using Words = std::vector<std::string>;

std::string command_line(const Words& words) {
  Words quoted(words.size());
  std::ranges::transform(words, quoted.begin(), shell_quoted);
  return fmt::format("{}", fmt::join(quoted, " "));
}

/// Slurm may send the signal up to a minute early, so a short job gets a short warning.
Index warning_seconds(const Settings& settings) {
  constexpr Index default_seconds = 120;
  const auto limit = settings.time.empty() ? std::nullopt : limit_seconds(settings.time);
  return settings.signal_seconds.value_or(limit ? std::clamp<Index>(*limit / 4, 1, default_seconds) : default_seconds);
}

std::string heading(const Settings& settings, const ScriptRequest& request, Words directives) {
  const auto& [ranks, nodes, threads, gpus_per_node] = request.allocation;
  Words all = {"--job-name=" + request.name, "--output=" + log_pattern(request), "--open-mode=append",
               fmt::format("--ntasks={}", ranks)};
  if (request.array_size > 0) all.push_back(fmt::format("--array=0-{}", request.array_size - 1));
  if (nodes > 0) all.push_back(fmt::format("--nodes={}", nodes));
  if (nodes > 1) all.push_back(fmt::format("--ntasks-per-node={}", divide_up(ranks, nodes)));
  if (threads > 0) all.push_back(fmt::format("--cpus-per-task={}", threads));
  if (gpus_per_node > 0) all.push_back(fmt::format("--gpus-per-node={}", gpus_per_node));
  for (const auto& [name, value] : {std::pair{"partition", settings.partition},
                                    {"account", settings.account},
                                    {"qos", settings.qos},
                                    {"constraint", settings.constraint},
                                    {"time", settings.time},
                                    {"mem", settings.memory}}) {
    if (!value.empty()) all.push_back(fmt::format("--{}={}", name, value));
  }
  std::ranges::move(directives, std::back_inserter(all));
  std::ranges::copy(settings.options, std::back_inserter(all));
  return fmt::format("#!/bin/bash{}\n#SBATCH {}\n", settings.modules.empty() ? "" : " -l",
                     fmt::join(all, "\n#SBATCH "));
}

std::string preparation(const Settings& settings) {
  std::string text;
  for (const auto& module : settings.modules) text += fmt::format("module load {} || exit 1\n", shell_quoted(module));
  for (const auto& line : settings.setup) text += line + "\n";
  return text;
}

/// Some versions of srun do not inherit the job's cores per task, so the script always states them.
std::string thread_count(const Settings& settings, const Allocation& allocation) {
  if (allocation.threads > 0) return std::to_string(allocation.threads);
  if (!settings.exclusive) return "${SLURM_CPUS_PER_TASK:-1}";
  return fmt::format("$((SLURM_CPUS_ON_NODE / (({} + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES)))",
                     allocation.ranks);
}

std::string launcher(const Settings& settings, Index ranks) {
  const auto options = command_line(settings.launcher_options);
  const auto text =
      !settings.uses_srun
          // MPICH's mpirun starts its helpers through srun, and its ranks abort if they then inherit PMIx's variables.
          ? fmt::format("SLURM_MPI_TYPE=none mpirun -n {} --bind-to none", ranks)
          // A lone rank needs no MPI, and so runs on a Slurm that was built without PMIx.
          : fmt::format(R"(srun --ntasks={} --cpus-per-task="$OMP_NUM_THREADS" --kill-on-bad-exit=1 --mpi={})", ranks,
                        ranks == 1 ? "none" : shell_quoted(settings.mpi.empty() ? srun_mpi_plugin() : settings.mpi));
  return options.empty() ? text : text + " " + options;
}

constexpr auto worker_body = R"bash(
signalled='' child=''
trap 'signalled=yes; [[ -z $child ]] || kill -USR1 "$child" 2>/dev/null' USR1
# Slurm ends the step itself; this shell stays to tidy up after it.
trap : TERM
job=${{SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}}${{SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}}
note=$PWD/$job.exit
# Under sbatch --export=NONE, srun would keep this script's environment from the ranks.
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL
{preparation}export OMP_NUM_THREADS={threads}

rm -f "$note"
status=75
if [[ -z $signalled ]]; then
  {launcher} \
    {command} --exit-note "$note" &
  child=$!
  # A signal ends a wait early.
  while wait "$child"; status=$?; kill -0 "$child" 2>/dev/null; do :; done
  # Once one rank has exited with a code other than 0, a launcher kills the others and may report that instead.
  if [[ -s $note ]]; then status=$(<"$note"); elif [[ -n $signalled ]]; then status=75; fi
  rm -f "$note"
fi

# Above 128 a signal killed the worker, as a task that runs out of memory may. A job that was cancelled ends in the
# same ways, but is no longer RUNNING.
if ((status == 75 || status > 128)) && scontrol show job "$job" | grep -q JobState=RUNNING; then
  if ((${{SLURM_RESTART_COUNT:-0}} < {requeues})); then
    echo "tessera: stopped with work left; requeueing job $job"
    scontrol requeue "$job"
  else
    echo "tessera: stopped with work left, and the limit of {requeues} requeues is reached; submit again to go on"
  fi
fi
exit "$status"
)bash";

}  // namespace

std::string log_pattern(const ScriptRequest& request) {
  return request.name + (request.array_size > 0 ? "-%A_%a.log" : "-%j.log");
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("_-+=./:,@").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const unsigned char byte : word) {
    if (byte == '\'') {
      quoted += R"('\'')";
    } else if (byte < ' ') {
      // sbatch refuses a script that holds a carriage return before a line feed.
      quoted += fmt::format(R"('$'\x{:02x}'')", byte);
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted + "'";
}

std::string worker_script(const Settings& settings, const ScriptRequest& request) {
  Words directives = {fmt::format("--signal=B:USR1@{}", warning_seconds(settings))};
  if (settings.requeues > 0) directives.emplace_back("--requeue");
  if (settings.exclusive) directives.emplace_back("--exclusive");
  return heading(settings, request, directives) +
         fmt::format(worker_body, fmt::arg("preparation", preparation(settings)),
                     fmt::arg("threads", thread_count(settings, request.allocation)),
                     fmt::arg("launcher", launcher(settings, request.allocation.ranks)),
                     fmt::arg("command", command_line(request.command)), fmt::arg("requeues", settings.requeues));
}

std::string plain_script(const Settings& settings, const ScriptRequest& request) {
  return fmt::format("{}\n{}exec {}\n", heading(settings, request, {}), preparation(settings),
                     command_line(request.command));
}

}  // namespace tessera::slurm
