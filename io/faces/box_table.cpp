#include "io/faces/box_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace tessera::io {
namespace {

constexpr std::array column_names = {"name", "box_x0", "box_y0", "box_x1", "box_y1"};

std::string plain_name(std::string text) {
  std::ranges::replace(text, '\\', '/');
  auto name = Path(trim(text)).lexically_normal().string();
  while (name.starts_with("../")) name.erase(0, 3);
  return name;
}

}  // namespace

BoxTable::BoxTable(const Path& path) : path_(path) {
  const auto text = read_text(path, 256 * mebibyte);
  with_prefix(path, [&] { read_rows(text); });
  for (const auto& [name, row] : rows_) require_utf8(name, path, row.line);
}

void BoxTable::read_rows(std::string_view text) {
  const auto lines = split_rows(text);
  const auto header = std::ranges::find_if(
      lines, [](std::string_view line) { return lower_case(line).find("box_x0") != std::string::npos; });
  if (header == lines.end())
    throw InputError("needs a header with the columns name, box_x0, box_y0, box_x1 and box_y1");
  separator_ = separator_in(*header, ' ');
  auto rows = parse_delimited(text.substr(header->data() - text.data()), separator_);

  auto titles = rows.front().cells;
  for (auto& title : titles) title = lower_case(trim(title));
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto count = std::ranges::count(titles, column_names[i]);
    if (count != 1)
      throw InputError(fmt::format("has {} column named {}", count == 0 ? "no" : "more than one", column_names[i]));
    columns_[i] = std::ranges::find(titles, column_names[i]) - titles.begin();
  }
  const Index lines_above = line_of(*header, text) - 1;
  for (auto& row : std::span(rows).subspan(1)) {
    row.line += lines_above;
    if (row.cells.size() <= columns_.front()) continue;
    auto name = plain_name(row.cells[columns_.front()]);
    rows_.emplace(std::move(name), std::move(row));
  }
}

faces::Box BoxTable::box_in(const TableRow& row) const {
  const auto side = [&](std::size_t i) {
    const auto cell = columns_[i] < row.cells.size() ? row.cells[columns_[i]] : "";
    const auto number = separator_ == ',' ? parse_real(cell) : number_in(cell);
    if (number && std::abs(*number) < 2 * max_image_side) return static_cast<float>(*number - 1);
    throw InputError(fmt::format("{} is '{:.40}', which is no place in an image", column_names[i], cell));
  };
  const faces::Box box{side(1), side(2), side(3), side(4)};
  if (box.x1 - box.x0 < 2 || box.y1 - box.y0 < 2)
    throw InputError(
        "box_x1 and box_y1 must exceed box_x0 and box_y0 by 2 pixels or more; they are corners, not sizes");
  return box;
}

std::vector<faces::Box> BoxTable::boxes_of(const Path& image) const {
  std::map<Index, const TableRow*> by_line;
  const auto whole = (working_folder_ / image).lexically_normal();
  for (const auto& path : {whole.string(), Path(whole).replace_extension().string()}) {
    for (std::size_t start = 0; start < path.size(); ++start) {
      if (start > 0 && path[start - 1] != '/') continue;
      const auto [first, end] = rows_.equal_range(std::string_view(path).substr(start));
      for (auto row = first; row != end; ++row) by_line.emplace(row->second.line, &row->second);
    }
  }
  std::vector<faces::Box> boxes;
  for (const auto& row : by_line)
    boxes.push_back(
        with_prefix(fmt::format("{}: line {}", path_.string(), row.first), [&] { return box_in(*row.second); }));
  return boxes;
}

}  // namespace tessera::io
