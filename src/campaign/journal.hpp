#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "campaign/store.hpp"
#include "campaign/tasks.hpp"

namespace tessera::campaign {

/// As a summary's text has it, where there are any.
constexpr std::string_view start_of_warnings = R"("warnings":[")";

/// A finished task. Journals save opening each result, so they are not synced: a lost line loses no result, and at
/// worst its adoption.
struct Record {
  Hash name = 0;
  Hash slot = 0;
  Origin origin{};
  Hash made_as = 0;  ///< the identity that the result itself holds, which `origin` replaces once it is adopted
  std::string version{};
  FileStamp result{};
  Index started_ns = 0;  ///< by the file system's clock; 0 if unknown
  Index finished_ns = 0;
  Index failed_items = 0;
  bool has_warnings = false;
};

/// Appends to a file that no other worker writes.
class JournalWriter {
 public:
  JournalWriter(const Store& store, const std::string& owner);
  void append(const Record& record, const std::string& summary);

 private:
  Path path_;
  std::optional<File> file_;
  Index size_ = 0;
};

/// The latest record of each task, from all workers' files. Summaries stay on disk until asked for.
class Journal {
 public:
  explicit Journal(const Store& store);

  [[nodiscard]] const Record* find(Hash name) const;
  [[nodiscard]] bool has_slot(Hash slot) const { return slots_.contains(slot); }
  [[nodiscard]] std::string summary(Hash name) const;

 private:
  struct Line {
    Record record;
    std::size_t file = 0;
    Index summary_offset = 0;
    Index summary_bytes = 0;
  };

  void read(const Path& path);

  std::vector<Path> files_;
  std::unordered_map<Hash, Line> lines_;
  std::unordered_set<Hash> slots_;
  mutable std::optional<File> open_;
  mutable std::size_t open_index_ = 0;
};

}  // namespace tessera::campaign
