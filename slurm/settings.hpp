#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/options.hpp"

namespace tessera::slurm {

/// The keys of `[slurm]`, and of a profile.
struct Settings {
  std::string profile = "default";
  std::string partition, account, qos, constraint, time, memory;
  Index workers = 16;
  std::optional<Index> nodes, teams, threads;
  Index gpus_per_node = 0;
  bool exclusive = false;
  Index requeues = 10;
  std::optional<Index> signal_seconds;
  std::vector<std::string> options, modules, setup;
  bool uses_srun = true;
  std::string mpi;
  std::vector<std::string> launcher_options;
  std::string program;

  void declare(Fields& fields);
};

/// Refuses a value that cannot stand in a batch script. The message does not say where it was typed.
void check_setting(const std::string& name, const Value& value);

/// The TOML of each profile in `slurm/profiles`, by name.
const std::map<std::string, std::string>& built_in_profiles();

/// A time limit in any of sbatch's forms: "30", "30:00", "2:00:00", "1-12". Nothing if it is unlimited.
std::optional<Index> limit_seconds(const std::string& time);

}  // namespace tessera::slurm
