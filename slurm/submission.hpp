#pragma once

#include <string>
#include <vector>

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
Allocation worker_allocation(const Parameters& settings, Index ranks_per_task);

/// Fills in what a point of a scaling study leaves open. `gpus` is the point's total.
Allocation point_allocation(const Parameters& settings, Allocation asked, Index gpus);

/// So many workers, in as few arrays as `array_limit` allows. They share one queue, so their indices mean nothing.
Stage worker_stage(const Parameters& settings, ScriptRequest request, Index workers, Index array_limit);

/// The step that ends a campaign.
Stage summary_stage(const Parameters& settings, const std::string& name, const std::vector<std::string>& command);

/// Writes the scripts into `folder`, where the logs will go too, and submits them. The first stage waits for the jobs
/// `after` to succeed. Returns the numbers of the jobs, in order; if sbatch refuses one, the others are cancelled.
std::vector<std::string> submit(const std::vector<Stage>& stages, const Path& folder,
                                const std::vector<std::string>& after);

}  // namespace tessera::slurm
