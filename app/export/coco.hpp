#pragma once

#include "app/export/export.hpp"
#include "io/export/stored_table.hpp"

namespace tessera {

/// The image, class, score and box of each detection; then its frame and time, if the result has a video.
io::StoredTable detections_of(const Export& run);

/// A whole COCO data set, or under `--dataset results` the bare array that pycocotools' `loadRes` takes.
void write_coco(const Export& run);

}  // namespace tessera
