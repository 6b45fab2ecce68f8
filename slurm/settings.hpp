#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/parameters.hpp"

namespace tessera::slurm {

/// The keys of `[slurm]`, and of a profile.
const std::vector<Parameter>& setting_table();

/// Refuses a value that cannot stand in a batch script. The message does not say where it was typed.
void check_setting(const std::string& name, const Value& value);

/// The TOML of each profile in `slurm/profiles`, by name.
const std::map<std::string, std::string>& built_in_profiles();

/// A time limit in any of sbatch's forms: "30", "30:00", "2:00:00", "1-12". Nothing if it is unlimited.
std::optional<Index> limit_seconds(const std::string& time);

}  // namespace tessera::slurm
