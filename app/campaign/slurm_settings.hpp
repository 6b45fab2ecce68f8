#pragma once

#include "io/campaign/campaign_file.hpp"

namespace tessera {

/// Refuses mistakes in `[slurm]` itself. Its profile may exist on the cluster alone, so it is not looked for.
void check_slurm_table(const io::CampaignFile& file);

/// The defaults, then the profile, then `[slurm]`.
Parameters slurm_settings(const io::CampaignFile& file);

}  // namespace tessera
