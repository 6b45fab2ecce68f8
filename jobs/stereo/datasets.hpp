#pragma once

#include "io/result/result_file.hpp"
#include "jobs/stereo/recording.hpp"

namespace tessera {

/// Adds the dimensions frame, y and x, which it returns, and says where each frame came from.
std::vector<io::Dimension> add_frame_dimensions(io::ResultFile& file, const Recording& recording, ImageSize size);

io::ArraySpec disparity_spec(const std::vector<io::Dimension>& dimensions);

}  // namespace tessera
