#pragma once

#include <optional>

#include "campaign/survey.hpp"

namespace tessera::io {

/// As `campaign::ReadResult`.
std::optional<campaign::ResultLabel> read_result_label(const Path& path);

}  // namespace tessera::io
