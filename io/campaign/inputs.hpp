#pragma once

#include <vector>

#include "io/campaign/campaign_file.hpp"

namespace tessera::io {

/// What the `inputs` of the file at `root` name: the matches of globs, and the rows of CSV tables. `campaign` has its
/// job, folders and sweep.
std::vector<campaign::Source> read_sources(const TomlNode& root, const campaign::Campaign& campaign,
                                           const CampaignContext& context);

}  // namespace tessera::io
