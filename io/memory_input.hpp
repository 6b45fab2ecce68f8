#pragma once

#include <memory>
#include <string>

#include "base/arrays.hpp"
#include "base/file.hpp"

namespace tessera::io {

/// A folder of inputs that lie in memory, for as long as this object lives. Each gets a path that the readers take as
/// they take a file's, so a job cannot tell which it has. Any thread may make one. Its path is "/<memory>/NUMBER".
class MemoryInputs {
 public:
  MemoryInputs();
  /// For the ranks of a team, which must know their copies of an input by one path. `number` is random, and large.
  explicit MemoryInputs(Index number);
  MemoryInputs(const MemoryInputs&) = delete;
  MemoryInputs& operator=(const MemoryInputs&) = delete;
  ~MemoryInputs();

  [[nodiscard]] const Path& folder() const { return folder_; }

  /// The bytes of a text file, such as a calibration. A `name` with slashes lies in folders: "train/cat/0.pts".
  Path add(const std::string& name, std::string text);

  /// Arrays, whose values are never copied whole and never written to. Their dimensions give their shapes, and may have
  /// empty names. They are read as
  /// - the netCDF-4 file that would hold them: a cube, a mask, spectra, a model or any other result;
  /// - an image, if they are one array of (row, column) or (row, column, 1, 3 or 4 channels), which are RGB;
  /// - a table of text: one matrix, with no headings, or else lists of equal length under their names.
  /// A folder of images is a set, or the frames of a video, in the natural order of their names.
  ///
  /// What a job keeps from task to task, such as a model, is reused for as long as its path is the same.
  Path add(const std::string& name, std::shared_ptr<const ArraySet> arrays);

 private:
  Path folder_;
};

}  // namespace tessera::io
