#pragma once

#include <optional>

#include "campaign/definition.hpp"
#include "campaign/survey.hpp"

namespace tessera::io {

struct CampaignFile {
  campaign::Campaign campaign;
  std::optional<TomlNode> slurm;  ///< unchecked
};

/// Parses the file and its tables of inputs for `campaign::define`.
CampaignFile read_campaign(const Path& path, campaign::Environment environment);

/// As `campaign::ReadResult`.
std::optional<campaign::ResultLabel> read_result_label(const Path& path);

}  // namespace tessera::io
