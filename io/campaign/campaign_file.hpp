#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "campaign/model.hpp"
#include "io/toml/node.hpp"

namespace tessera::io {

struct CampaignContext {
  const std::vector<Job>& jobs;
  /// As `campaign::glob`. Ranks that share a campaign must get one answer, so the caller supplies it.
  std::function<std::vector<std::string>(const Path& folder, const std::string& pattern, const Path& output)> glob;
  bool inputs_come_later = false;  ///< an earlier job will make them, so their absence is no mistake
};

struct CampaignFile {
  campaign::Campaign campaign;
  std::optional<TomlNode> slurm;  ///< unchecked
};

/// A campaign with only its file, its folder and its output, whatever mistakes the other keys hold.
campaign::Campaign locate_campaign(const Path& path);

/// Refuses every mistake that can be seen without opening an input.
CampaignFile read_campaign(const Path& path, const CampaignContext& context);

}  // namespace tessera::io
