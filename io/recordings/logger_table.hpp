#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "io/recordings/columns.hpp"
#include "io/recordings/text_pieces.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {

/// A sensor logger's table: titles, headings and rows of samples, which are split into cells on demand. It holds one
/// piece of the file at a time, within which rows and samples count from 0.
class LoggerTable {
 public:
  using Cells = std::vector<std::string>;

  /// Refuses a text whose first piece has no row of samples.
  LoggerTable(Path path, Index max_bytes);

  [[nodiscard]] bool is_last_piece() const { return text_.is_last(); }
  void next_piece();

  [[nodiscard]] const Path& path() const { return text_.path(); }
  /// One for each column; empty where the table has none. A row of units below them is joined on.
  [[nodiscard]] const Headings& headings() const { return headings_; }
  /// Refuses a heading that is not UTF-8, since its unit would be a guess.
  void check_heading(std::size_t column) const;

  /// Calls `visit(cells)` for each sample of the piece. An input error that it throws gets the file and the line.
  template <class Visit>
  void for_each_sample(const Visit& visit) const {
    for (auto row = first_; row < rows_.size(); ++row) {
      try {
        if (const auto cells = sample_in(row); !cells.empty()) visit(cells);
      } catch (const InputError& error) {
        refuse_row(row, error.what());
      }
    }
  }
  [[noreturn]] void refuse_sample(std::size_t sample, const std::string& cause) const;

 private:
  /// None for a comment or an empty row.
  [[nodiscard]] Cells sample_in(std::size_t row) const;
  /// The whole text as one cell, if its quotation marks are stray.
  [[nodiscard]] Cells cells_of(std::string_view row) const;
  /// The samples right below the headings may lack values, as they do until a logger's sensor answers.
  void take_in_damaged_samples();
  void find_headings(std::size_t width);
  [[noreturn]] void refuse_row(std::size_t row, const std::string& cause) const;

  TextPieces text_;
  const std::vector<std::string_view>& rows_ = text_.rows();
  char separator_ = ' ';
  std::size_t first_ = 0;  ///< the first sample's row
  std::vector<TableRow> heading_rows_;
  Headings headings_;
};

}  // namespace tessera::io
