#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/schema.hpp"
#include "dpm/model.hpp"
#include "engine/result.hpp"

namespace tessera::io {

Schema prefilter_schema();

/// Adds the pre-filters of the models that /classes lists, as /prefilter/.
void add_prefilters(engine::Result& result, std::span<const dpm::Target> targets);

/// The pre-filter of each model, from a result of prefilter-train, tune or detect-train, which may hold others too. A
/// model that is no mixture of stars gets none; any other that the file was not made for is refused.
std::vector<std::optional<dpm::Prefilter>> read_prefilters(const Path& path, std::span<const dpm::Model> models);

}  // namespace tessera::io
