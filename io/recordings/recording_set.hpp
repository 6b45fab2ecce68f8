#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

struct RecordingSource {
  Path path;
  Path labels{};  ///< as `read_recording` takes them
};

/// Files, and the .txt, .csv and .tsv files below folders in natural order, but for read-me files and SisFall's labels.
std::vector<RecordingSource> find_recordings(std::span<const Path> inputs);

/// Gives each recording the file of its name below `folder`, or else its own label column.
void find_labels(std::span<RecordingSource> recordings, const Path& folder);

/// The recording's own folder, or its name if it lies directly in `root` or in SisFall_dataset.
std::string subject_of(const Path& recording, const Path& root);

/// The recordings and their label files.
std::vector<Path> files_of(std::span<const RecordingSource> recordings);

}  // namespace tessera::io
