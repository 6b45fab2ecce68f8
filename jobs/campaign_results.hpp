#pragma once

#include <optional>

#include "campaign/current_results.hpp"

namespace tessera {

/// Nothing unless `folder` is a campaign's output. The tasks are those of the campaign file that last ran there; if
/// that file or its inputs are gone, as when results were moved away alone, they are those of summary.csv. The
/// files come in the order of `files_below`.
std::optional<campaign::CurrentResults> campaign_results_in(const Path& folder);

}  // namespace tessera
