#pragma once

#include "campaign/model.hpp"
#include "io/toml/node.hpp"

namespace tessera::io {

/// Reads `[scaling]`. `campaign` has its job, sweep and inputs.
campaign::Study read_study(const TomlNode& table, const campaign::Campaign& campaign);

}  // namespace tessera::io
