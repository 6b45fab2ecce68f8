#include "io/recordings/label_file.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/recordings/columns.hpp"

namespace tessera::io {

nn::Label label_in(std::string_view cell) {
  for (const auto label : {nn::background, nn::alert, nn::fall}) {
    if (parse_integer(cell) == Index{label} || lower_case(cell) == lower_case(nn::label_names[label])) return label;
  }
  throw InputError(fmt::format("'{:.40}' is not a label; write 0, 1 or 2, or BKG, ALERT or FALL", cell));
}

bool LabelFile::read_next() {
  while (row_ < text_.rows().size() || !text_.is_last()) {
    if (row_ == text_.rows().size()) {
      text_.advance();
      row_ = 0;
    }
    const auto row = text_.rows()[row_++];
    if (trim(row).empty() || (count_ == 0 && label_column({std::string(row)}))) continue;
    try {
      last_ = label_in(trim(row));
    } catch (const InputError& error) {
      require_utf8(row, path(), text_.line_of(row));
      throw InputError(fmt::format("{}: line {}: {}", path().string(), text_.line_of(row), error.what()));
    }
    ++count_;
    return true;
  }
  return false;
}

std::vector<nn::Label> LabelFile::take(Index count) {
  std::vector<nn::Label> labels(count);
  for (auto& label : labels) {
    read_next();
    label = last_;
  }
  return labels;
}

Index LabelFile::count_all() {
  while (read_next()) continue;
  return count_;
}

}  // namespace tessera::io
