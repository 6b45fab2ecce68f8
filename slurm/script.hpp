#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "slurm/settings.hpp"

namespace tessera::slurm {

/// What one job asks for. Zero leaves a number to the site.
struct Allocation {
  Index ranks = 1;
  Index nodes = 0;
  Index threads = 0;
  Index gpus_per_node = 0;
};

struct ScriptRequest {
  std::string name;  ///< of letters, digits and `-`: it starts the names of the job and of its logs
  Allocation allocation;
  Index array_size = 0;              ///< 0 for a plain job
  std::vector<std::string> command;  ///< the program and its arguments
};

/// The name of the job's log, with Slurm's placeholders.
std::string log_pattern(const ScriptRequest& request);

/// `word` as bash reads it back, on one line.
std::string shell_quoted(const std::string& word);

/// Runs `tessera run` under the launcher, passes the time-limit signal on to it, and requeues the job if it stopped
/// with work left. The script's logs go to the job's working folder.
std::string worker_script(const Settings& settings, const ScriptRequest& request);

/// Runs the command once, without a launcher.
std::string plain_script(const Settings& settings, const ScriptRequest& request);

}  // namespace tessera::slurm
