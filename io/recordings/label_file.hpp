#pragma once

#include <string_view>
#include <vector>

#include "io/recordings/text_pieces.hpp"
#include "nn/model.hpp"

namespace tessera::io {

/// By its number or its name. The error does not name the place.
nn::Label label_in(std::string_view cell);

/// A file with a label on each line, which is read in step with its recording.
class LabelFile {
 public:
  LabelFile(Path path, Index max_bytes) : text_(std::move(path), max_bytes, piece_bytes) {}

  [[nodiscard]] const Path& path() const { return text_.path(); }
  /// The next ones. Past the end, the last is repeated.
  std::vector<nn::Label> take(Index count);
  /// Reads on to the end.
  Index count_all();

 private:
  /// So small that it needs no memory beyond what is set aside for the recording's piece.
  static constexpr Index piece_bytes = Index{64} * 1024;

  /// Sets `last_`, or returns false at the end.
  bool read_next();

  TextPieces text_;
  std::size_t row_ = 0;
  Index count_ = 0;
  nn::Label last_ = nn::background;
};

}  // namespace tessera::io
