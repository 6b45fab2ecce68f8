#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

/// A long UTF-8 text, of which one piece of whole rows is in memory at a time.
class TextPieces {
 public:
  /// The end of a piece that is read again with the next, a 64th of it, must be longer than a line end.
  static constexpr Index min_piece_bytes = 256;
  static constexpr Index max_piece_bytes = 4 * mebibyte;
  /// A short row takes far more memory once it is read than as text.
  static constexpr Index max_piece_lines = Index{1} << 16;

  /// Reads the first piece. A file over `max_bytes`, or one that is not text, is refused.
  TextPieces(Path path, Index max_bytes, Index piece_bytes = max_piece_bytes);
  TextPieces(const TextPieces&) = delete;
  TextPieces& operator=(const TextPieces&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }
  /// As `split_rows` gives them. They last until `advance`.
  [[nodiscard]] const std::vector<std::string_view>& rows() const { return rows_; }
  /// The line of the file, from 1, on which one of `rows` starts.
  [[nodiscard]] Index line_of(std::string_view row) const;

  [[nodiscard]] bool is_last() const { return is_last_; }
  void advance();

 private:
  Path path_;
  std::optional<File> file_;  ///< none if the text was read whole
  Index file_bytes_;
  Index piece_bytes_;
  Index read_bytes_ = 0;
  bool is_last_ = true;
  std::string text_;
  std::vector<std::string_view> rows_;
  std::size_t used_bytes_ = 0;  ///< of `text_`; the rest belongs to the next piece
  Index lines_before_ = 0;
};

}  // namespace tessera::io
