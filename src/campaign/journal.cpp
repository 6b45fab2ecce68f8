#include "campaign/journal.hpp"

#include <fmt/core.h>

#include <charconv>
#include <fstream>

#include "base/text.hpp"

// A line is a checksum of the rest, the fields of `Record` and the summary's JSON, with tabs between them. Release
// 0.1 wrote neither `made_as` nor `version`.

namespace tessera::campaign {
namespace {

constexpr std::size_t checksum_bytes = 17;
constexpr std::size_t field_count = 11;
constexpr std::size_t field_count_of_0_1 = 9;

Index number_in(std::string_view field) {
  Index number = 0;
  std::from_chars(field.data(), field.data() + field.size(), number);
  return number;
}

}  // namespace

JournalWriter::JournalWriter(const Store& store, const std::string& owner)
    : path_(store.journals / owner.substr(0, 2) / owner) {}

void JournalWriter::append(const Record& record, const std::string& summary) {
  if (!file_) {
    create_directories(path_.parent_path());
    file_.emplace(File::open_output(path_));
    size_ = file_->size();
  }
  const auto fields =
      fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}", to_hex(record.name), record.origin.text(),
                  to_hex(record.slot), record.result.bytes, record.result.changed_ns, record.started_ns,
                  record.finished_ns, record.failed_items, to_hex(record.made_as), record.version, summary);
  const auto line = fmt::format("{}\t{}\n", to_hex(hash_of(fields)), fields);
  file_->write(size_, std::as_bytes(std::span(line)));
  size_ += std::ssize(line);
}

Journal::Journal(const Store& store) {
  for (const auto& shard : names_in(store.journals)) {
    for (const auto& file : names_in(store.journals / shard)) read(store.journals / shard / file);
  }
}

void Journal::read(const Path& path) {
  files_.push_back(path);
  std::ifstream stream(path, std::ios::binary);
  Index start = 0;
  for (std::string text; std::getline(stream, text); start += std::ssize(text) + 1) {
    if (text.size() < checksum_bytes) continue;
    const auto checked = std::string_view(text).substr(checksum_bytes);
    if (parse_hex(text.substr(0, checksum_bytes - 1)) != hash_of(checked)) continue;
    const auto fields = split(checked, '\t');
    const bool is_of_0_1 = fields.size() == field_count_of_0_1;
    if (fields.size() != field_count && !is_of_0_1) continue;
    const auto name = parse_hex(fields[0]);
    const auto origin = Origin::parse(fields[1]);
    const auto slot = parse_hex(fields[2]);
    if (!name || !origin || !slot) continue;
    const Record record{.name = *name,
                        .slot = *slot,
                        .origin = *origin,
                        .made_as = is_of_0_1 ? origin->identity : parse_hex(fields[8]).value_or(0),
                        .version = is_of_0_1 ? "0.1.0" : std::string(fields[9]),
                        .result = {number_in(fields[3]), number_in(fields[4])},
                        .started_ns = number_in(fields[5]),
                        .finished_ns = number_in(fields[6]),
                        .failed_items = number_in(fields[7]),
                        .has_warnings = fields.back().find(start_of_warnings) != std::string_view::npos};
    slots_.insert(record.slot);
    if (const auto* known = find(record.name); known != nullptr && record.finished_ns < known->finished_ns) continue;
    lines_[record.name] = {record, files_.size() - 1, start + (fields.back().data() - text.data()),
                           std::ssize(fields.back())};
  }
}

const Record* Journal::find(Hash name) const {
  const auto found = lines_.find(name);
  return found == lines_.end() ? nullptr : &found->second.record;
}

std::string Journal::summary(Hash name) const {
  const auto& line = lines_.at(name);
  if (!open_ || open_index_ != line.file) open_.emplace(File::open_input(files_[line.file]));
  open_index_ = line.file;
  std::string text(line.summary_bytes, '\0');
  open_->read(line.summary_offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace tessera::campaign
