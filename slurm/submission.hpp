#pragma once

#include <string>
#include <vector>

#include "slurm/record.hpp"
#include "slurm/script.hpp"

namespace tessera::slurm {

struct Script {
  std::string name;
  std::string text;
  std::string log_pattern;
  Index workers = 0;
};

/// The scripts of a stage run side by side, once every job of the stage before has ended, however it ended.
using Stage = std::vector<Script>;

/// What one worker asks for, so that its ranks form whole teams.
Allocation worker_allocation(const Settings& settings, Index ranks_per_task);

/// Fills in what a point of a scaling study leaves open. `gpus` is the point's total.
Allocation point_allocation(const Settings& settings, Allocation asked, Index gpus);

/// So many workers, in as few arrays as `array_limit` allows. They share one queue, so their indices mean nothing.
Stage worker_stage(const Settings& settings, ScriptRequest request, Index workers, Index array_limit);

/// The name of the script that ends a campaign.
constexpr auto summary_script = "summary";

Stage summary_stage(const Settings& settings, const std::string& name, const std::vector<std::string>& command);

/// Other jobs that the stages wait for.
struct Predecessors {
  std::vector<std::string> to_succeed;
  std::vector<std::string> to_end;
};

/// Writes the scripts into the submission's folder and submits them, in order, adding each job to it and to its record.
/// If sbatch refuses one, the others are cancelled.
void submit(const std::vector<Stage>& stages, const Predecessors& predecessors, Submission& submission);

}  // namespace tessera::slurm
