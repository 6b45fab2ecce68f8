#include "io/recordings/text_pieces.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/memory_files.hpp"
#include "base/utf8.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {

TextPieces::TextPieces(Path path, Index max_bytes, Index piece_bytes)
    : path_(std::move(path)), file_bytes_(stamp_of(path_).bytes), piece_bytes_(piece_bytes) {
  require(piece_bytes >= min_piece_bytes, "the pieces of a text are too small");
  if (is_in_memory(path_) || file_bytes_ <= std::min(piece_bytes, max_piece_lines) || file_bytes_ > max_bytes) {
    text_ = read_text(path_, max_bytes);
    rows_ = split_rows(text_);
    return;
  }
  file_.emplace(File::open_input(path_));
  advance();
}

Index TextPieces::line_of(std::string_view row) const { return lines_before_ + tessera::line_of(row, text_); }

void TextPieces::advance() {
  lines_before_ = line_of(std::string_view(text_).substr(used_bytes_)) - 1;
  text_.erase(0, used_bytes_);
  const Index kept = std::ssize(text_);
  const Index added = std::min(piece_bytes_ - kept, file_bytes_ - read_bytes_);
  text_.resize(kept + added);
  file_->read(read_bytes_, std::as_writable_bytes(std::span(text_).subspan(kept)));
  if (text_.find('\0') != std::string::npos)
    throw InputError(path_.string() + ": is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (constexpr std::string_view mark = "\uFEFF"; read_bytes_ == 0 && text_.starts_with(mark))
    text_.erase(0, mark.size());
  read_bytes_ += added;
  std::string_view piece = text_;
  while (std::max(std::ranges::count(piece, '\n'), std::ranges::count(piece, '\r')) > max_piece_lines)
    piece.remove_suffix(piece.size() / 4);
  rows_ = split_rows(piece);
  is_last_ = read_bytes_ == file_bytes_ && piece.size() == text_.size();
  if (is_last_) return;

  // A row that starts near the end may have a quoted cell whose lines go on beyond it.
  const Index lookahead_bytes = std::min(piece_bytes_ / 64, std::ssize(piece) / 2);
  const char* const limit = piece.data() + piece.size() - lookahead_bytes;
  const auto next = std::ranges::find_if(rows_, [&](std::string_view row) { return row.data() + row.size() > limit; });
  if (next == rows_.begin())
    throw InputError(fmt::format("{}: line {}: is far too long for a row of a table", path_.string(), line_of(*next)));
  used_bytes_ = next->data() - text_.data();
  rows_.erase(next, rows_.end());
}

}  // namespace tessera::io
