#include <algorithm>

#include "base/error.hpp"
#include "nn/trainer.hpp"
#include "slurm/answers.hpp"
#include "team/system_files.hpp"
#include "tests/fuzz/targets.hpp"

namespace tessera::fuzz {

/// What scontrol, squeue and sbatch print.
void slurm_answers(const std::string& input, const Path& /*folder*/) {
  require(slurm::array_limit_in(part_of(input, 0)).value_or(0) >= 0, "an array's limit is negative");
  for (const auto& row : slurm::queue_rows_in(part_of(input, 1)))
    require(slurm::is_job_number(row.number), "a row of the queue has no job");
  const auto job = slurm::job_id_in(part_of(input, 2));
  if (!job) throw InputError("has no job number");
  const auto& number = job->number;
  require(!number.empty() && std::ranges::all_of(number, isdigit), "a job's number would not stand in an option");
  require(!slurm::may_have_processes(part_of(input, 1), number) || part_of(input, 1).find(number) != std::string::npos,
          "a job that is not listed runs");
}

/// The groups of a process, the limits of two of them, and the process's state.
void system_files(const std::string& input, const Path& folder) {
  // These would lead to the machine's own files.
  if (input.find("..") != std::string::npos) return;
  saved(folder / "proc/self/cgroup", part_of(input, 0));
  saved(folder / "sys/fs/cgroup/job/memory.max", part_of(input, 1));
  saved(folder / "sys/fs/cgroup/memory/memory.limit_in_bytes", part_of(input, 2));
  require(cgroup_memory_bytes(folder).value_or(1) > 0, "there is no memory at all");
  if (!parse_process_state(part_of(input, 3))) throw InputError("has no state");
}

/// The input is given its right hash, so that the fuzzer gets to the fields.
void checkpoint(const std::string& input, const Path& /*folder*/) {
  const auto state = nn::TrainingState::from_bytes(input);
  if (!state) throw InputError("is no checkpoint of a network");
  require(state->steps >= std::ssize(state->history), "an epoch had no step");
  require(state->to_bytes() == input, "a checkpoint does not read back");
}

}  // namespace tessera::fuzz
