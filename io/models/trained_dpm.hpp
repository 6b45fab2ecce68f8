#pragma once

#include "base/file.hpp"
#include "base/schema.hpp"
#include "dpm/model.hpp"
#include "engine/result.hpp"

namespace tessera::io {

/// It uses dimensions of `prefilter_schema`.
Schema trained_dpm_schema();

/// Adds a mixture of stars whose parts lie one octave below their roots, as /model/. The result has its pre-filter.
void add_trained_dpm(engine::Result& result, const dpm::Model& model);

}  // namespace tessera::io
