#pragma once

#include "base/path_list.hpp"

namespace tessera::io {

/// Whether the extension is .txt, .lst or .list.
bool is_image_list(const Path& path);

/// The images that a text file names, one a line: paths from the list's own folder, or names as in PASCAL VOC's
/// ImageSets/Main, whose images are in ../../JPEGImages. A label after a VOC name is ignored, as are blank lines and
/// those that start with #. A missing image stays in the list, unless all are missing.
PathList read_image_list(const Path& list);

}  // namespace tessera::io
