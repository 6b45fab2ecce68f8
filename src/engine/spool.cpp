#include "engine/spool.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <queue>

#include "team/team.hpp"

namespace tessera::engine {
namespace {

constexpr Index block_bytes = mebibyte;

struct Header {
  Index item;
  Index rows;
};

/// Reads a spool in blocks. The file is open only meanwhile, since ranks may outnumber a process's descriptors.
class Cursor {
 public:
  Cursor(Path path, Index buffer_bytes)
      : path_(std::move(path)), size_(stamp_of(path_).bytes), buffer_bytes_(buffer_bytes) {
    if (size_ < 0) throw SystemError(path_.string() + ": is missing; do all ranks see the result's folder?");
  }

  explicit Cursor(std::string bytes) : buffer_(std::move(bytes)) {}

  /// False at the end.
  bool next_record() {
    if (read_ == size_ && used_ == std::ssize(buffer_)) return false;
    take(std::as_writable_bytes(std::span(&header_, 1)));
    return true;
  }
  [[nodiscard]] const Header& header() const { return header_; }

  void take(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      if (used_ == std::ssize(buffer_)) refill();
      const Index count = std::min(std::ssize(bytes), std::ssize(buffer_) - used_);
      std::memcpy(bytes.data(), &buffer_[used_], count);
      used_ += count;
      bytes = bytes.subspan(count);
    }
  }

 private:
  void refill() {
    require(read_ < size_, "a table's spool ends within a row");
    buffer_.resize(std::min(buffer_bytes_, size_ - read_));
    File::open_input(path_).read(read_, std::as_writable_bytes(std::span(buffer_)));
    read_ += std::ssize(buffer_);
    used_ = 0;
  }

  Path path_;
  Index size_ = 0;
  Index buffer_bytes_ = 0;
  Index read_ = 0;
  Index used_ = 0;
  std::string buffer_;
  Header header_{};
};

/// Gathers the rows of a column, and writes them in whole blocks, which are also its chunks.
class ColumnWriter {
 public:
  ColumnWriter(Store& store, const ColumnSpec& column, const Dimension& rows, bool compress)
      : store_(store),
        spec_{column.name, {rows}, column.long_name, column.units, column.attributes},
        row_bytes_(column.row_bytes()),
        block_rows_(divide_up(block_bytes, std::max<Index>(row_bytes_, 1))) {
    spec_.dimensions.insert(spec_.dimensions.end(), column.inner.begin(), column.inner.end());
    auto chunk = spec_.shape();
    chunk.front() = std::min(rows.size, block_rows_);
    if (!compress || rows.size * row_bytes_ == 0) chunk.clear();
    store.add_column(spec_, column.type, chunk);
    store.label(spec_);
  }

  /// `fill` gives the bytes of the next rows, a piece at a time.
  void add(Index rows, const std::function<void(std::span<std::byte>)>& fill) {
    while (rows > 0) {
      const Index count = std::min(rows, block_rows_ - held_rows_);
      block_.resize((held_rows_ + count) * row_bytes_);
      fill(std::span(block_).subspan(held_rows_ * row_bytes_));
      held_rows_ += count;
      rows -= count;
      if (held_rows_ == block_rows_) flush();
    }
  }

  void flush() {
    const auto axis_from_last = static_cast<int>(spec_.dimensions.size()) - 1;
    if (row_bytes_ > 0) store_.write(spec_.name, axis_from_last, {written_rows_, held_rows_}, block_.data());
    written_rows_ += std::exchange(held_rows_, 0);
  }

 private:
  Store& store_;
  ArraySpec spec_;
  Index row_bytes_;
  Index block_rows_;
  Index written_rows_ = 0;
  Index held_rows_ = 0;
  std::vector<std::byte> block_;
};

void add_row_numbers(Store& store, const TableSpec& table, const Dimension& rows, bool compress) {
  ColumnWriter numbers(store, {table.dimension, SampleType::int64, table.long_name}, rows, compress);
  Index next = 0;
  numbers.add(rows.size, [&](std::span<std::byte> bytes) {
    const std::span values(reinterpret_cast<Index*>(bytes.data()), bytes.size() / sizeof(Index));
    std::iota(values.begin(), values.end(), next);
    next += std::ssize(values);
  });
  numbers.flush();
}

}  // namespace

void Table::append_values(Index item, std::span<const Values> columns) { spool_->append(item, columns); }

Spool::Spool(TableSpec spec, std::function<std::optional<Path>(int)> path_of, int rank)
    : spec_(std::move(spec)), path_of_(std::move(path_of)), rank_(rank) {
  require(!spec_.columns.empty() && spec_.columns.front().row_bytes() > 0, "a table's first column is empty");
}

void Spool::append(Index item, std::span<const Table::Values> columns) {
  require(columns.size() == spec_.columns.size(), "a table is given another number of columns than it has");
  require(item >= std::exchange(last_item_, item), "a table's items fall");
  const Header header{item, std::ssize(columns.front().bytes) / spec_.columns.front().row_bytes()};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& column = spec_.columns[i];
    require(columns[i].sample_bytes == sample_bytes(column.type) && columns[i].is_floating == is_floating(column.type),
            "a table's column is given values of another type");
    require(std::ssize(columns[i].bytes) == header.rows * column.row_bytes(), "a table's columns differ in length");
  }
  if (header.rows == 0) return;
  const auto keep = [&](std::span<const std::byte> bytes) {
    pending_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  keep(std::as_bytes(std::span(&header, 1)));
  for (const auto& column : columns) keep(column.bytes);
  rows_ += header.rows;
  if (std::ssize(pending_) >= block_bytes && path_of_(rank_)) flush();
}

void Spool::flush() {
  const auto file = File::open_output(*path_of_(rank_));
  // As happens to a worker that was taken for dead. The earlier rows would read as zeros.
  if (file.size() < flushed_bytes_) throw SystemError("a table's temporary file was removed while it was written");
  file.write(flushed_bytes_, std::as_bytes(std::span(pending_)));
  flushed_bytes_ += std::ssize(pending_);
  pending_.clear();
}

Index Spool::hand_in(Team& team) {
  if (path_of_(rank_)) {
    flush();
  } else {
    team.collect(std::exchange(pending_, {}), [&](std::string bytes) { collected_.push_back(std::move(bytes)); });
  }
  Index rows = rows_;
  team.sum(std::span(&rows, 1));
  return rows;
}

void Spool::merge(Store& store, int ranks, Index rows, bool numbers_rows, bool compress) {
  const Dimension dimension{spec_.dimension, rows};
  if (numbers_rows) add_row_numbers(store, spec_, dimension, compress);
  std::vector<ColumnWriter> writers;
  for (const auto& column : spec_.columns) writers.emplace_back(store, column, dimension, compress);

  using ItemAndRank = std::pair<Index, int>;
  std::priority_queue<ItemAndRank, std::vector<ItemAndRank>, std::greater<>> waiting;
  std::vector<Cursor> cursors;
  const auto advance = [&](int rank) {
    if (cursors[rank].next_record()) waiting.emplace(cursors[rank].header().item, rank);
  };
  for (int rank = 0; rank < ranks; ++rank) {
    const auto path = path_of_(rank);
    cursors.push_back(path ? Cursor(*path, std::min(block_bytes, divide_up(16 * block_bytes, ranks)))
                           : Cursor(std::move(collected_[rank])));
    advance(rank);
  }
  Index merged = 0;
  while (!waiting.empty()) {
    const int rank = waiting.top().second;
    waiting.pop();
    auto& cursor = cursors[rank];
    for (auto& writer : writers) writer.add(cursor.header().rows, [&](std::span<std::byte> to) { cursor.take(to); });
    merged += cursor.header().rows;
    advance(rank);
  }
  if (merged != rows) throw SystemError("rows of another rank did not arrive; is the result's folder shared by all?");
  for (auto& writer : writers) writer.flush();
}

void Spool::remove_files(int ranks) const {
  std::error_code ignored;
  for (int rank = 0; rank < ranks && path_of_(rank); ++rank) remove(*path_of_(rank), ignored);
}

}  // namespace tessera::engine
