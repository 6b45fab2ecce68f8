#pragma once

#include "engine/result.hpp"
#include "engine/skipped_items.hpp"
#include "jobs/stereo/recording.hpp"

namespace tessera {

/// Adds the dimensions frame, y and x, which it returns, and says where each frame came from.
std::vector<Dimension> add_frame_dimensions(engine::Result& file, const Recording& recording, ImageSize size);

ArraySpec disparity_spec(const std::vector<Dimension>& dimensions);

/// Collective. Adds /skipped, and returns the summary's `frames`, `input_bytes`, `failed_items` and `warnings`. It is
/// an input error if no pair could be read.
Json record_frames(engine::Result& file, Team& team, const Recording& recording, engine::SkippedItems& skipped);

}  // namespace tessera
