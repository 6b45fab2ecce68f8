#include "io/export/stored_table.hpp"

#include <algorithm>
#include <numeric>

namespace tessera::io {
namespace {

bool has_empty_rows(const std::vector<Index>& shape) { return std::count(shape.begin() + 1, shape.end(), 0) > 0; }

}  // namespace

StoredTable::StoredTable(const StoredResult& result, std::vector<std::string> columns)
    : result_(result), columns_(std::move(columns)), rows_(0) {
  for (const auto& column : columns_) {
    const auto& shape = result.shape(column);
    if (shape.empty() || (&column != columns_.data() && shape.front() != rows_))
      result.refuse_as_damaged("/" + column + " does not have the rows of its table");
    if (has_empty_rows(shape)) result.refuse_as_damaged("/" + column + " has empty rows");
    rows_ = shape.front();
  }
}

std::vector<std::string> StoredTable::columns_along(const StoredResult& result, const std::string& dimension) {
  std::vector<std::string> columns;
  for (const auto& array : result.file().datasets()) {
    if (!array.type || array.shape.empty() || has_empty_rows(array.shape)) continue;
    if (result.file().axis_names(array.name).front() == dimension) columns.push_back(array.name.substr(1));
  }
  return columns;
}

void StoredTable::for_each_row(const std::function<bool(const Row&)>& visit) const {
  constexpr Index block_rows = 4096;
  std::vector<std::vector<double>> blocks(columns_.size());
  Row row(columns_.size());
  for (Index first = 0; first < rows_; first += block_rows) {
    const Index count = std::min(block_rows, rows_ - first);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      auto extent = result_.shape(columns_[column]);
      std::vector<Index> start(extent.size());
      start.front() = first;
      extent.front() = count;
      blocks[column].resize(std::reduce(extent.begin(), extent.end(), Index{1}, std::multiplies{}));
      result_.file().read_box("/" + columns_[column], start, extent, SampleType::float64, blocks[column].data());
    }
    for (Index i = 0; i < count; ++i) {
      std::ranges::transform(blocks, row.begin(), [&](const auto& block) {
        return std::span(block).subspan(i * (block.size() / count), block.size() / count);
      });
      if (!visit(row)) return;
    }
  }
}

std::size_t checked_index(const StoredResult& result, std::size_t count, double index) {
  if (!(index >= 0 && index < static_cast<double>(count)))
    result.refuse_as_damaged("an index lies outside its list of names");
  return static_cast<std::size_t>(index);
}

const std::string& name_at(const StoredResult& result, const std::vector<std::string>& names, double index) {
  return names[checked_index(result, names.size(), index)];
}

}  // namespace tessera::io
