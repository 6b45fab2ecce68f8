#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "slurm/settings.hpp"

// The options of sbatch, as it reads them.

namespace tessera::slurm {

/// The words of the `#SBATCH` lines at the top of a script.
std::vector<std::string> directives_in(std::string_view script);

/// The clusters among which sbatch will choose, by the settings' `options` or the environment; else "" alone.
std::vector<std::string> clusters_asked(const Settings& settings);

}  // namespace tessera::slurm
