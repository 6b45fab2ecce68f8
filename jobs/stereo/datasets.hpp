#pragma once

#include "io/result/result_file.hpp"
#include "jobs/skipped_items.hpp"
#include "jobs/stereo/recording.hpp"

namespace tessera {

/// Adds the dimensions frame, y and x, which it returns, and says where each frame came from.
std::vector<io::Dimension> add_frame_dimensions(io::ResultFile& file, const Recording& recording, ImageSize size);

io::ArraySpec disparity_spec(const std::vector<io::Dimension>& dimensions);

/// Collective. Adds /skipped, and returns the summary's `frames`, `input_bytes`, `failed_items` and `warnings`. It is
/// an input error if no pair could be read.
Json record_frames(io::ResultFile& file, Team& team, const Recording& recording, SkippedItems& skipped);

}  // namespace tessera
