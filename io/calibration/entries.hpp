#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

/// The named lists of numbers of a calibration file, whatever its syntax. Names match without regard to case and
/// underscores, and matrices are row by row. An entry of a camera's map or an INI section is "SECTION.NAME".
class CalibrationEntries {
 public:
  /// Spellings of one name; messages give the first.
  using Names = std::vector<std::string>;

  /// OpenCV's XML, YAML, or lines of "name=numbers" or "name: numbers". Lines without a name are P0, P1 and so on.
  explicit CalibrationEntries(const Path& path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] bool has(const Names& names) const { return find(names) != nullptr; }
  /// Refuses an entry that is missing, is not all finite numbers, or has none of these lengths.
  [[nodiscard]] std::vector<double> numbers(const Names& names, std::initializer_list<std::size_t> lengths) const;
  [[nodiscard]] double number(const Names& names) const { return numbers(names, {1}).front(); }
  [[nodiscard]] double number_or(const Names& names, double absent) const {
    return has(names) ? number(names) : absent;
  }
  /// None for an entry that is missing or empty.
  [[nodiscard]] std::optional<std::string> word(const Names& names) const;

  /// Throws an input error that names the file.
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  struct Entry {
    std::string name;
    std::string text;
    Index line;
  };

  void add(const std::string& name, const std::string& text, Index line);
  void read_xml(const std::string& text);
  void read_yaml(const std::string& text);
  void read_yaml_document(const std::string& text, Index first_line);
  void read_lines(const std::string& text);
  [[nodiscard]] const Entry* find(const Names& names) const;
  void require_text(const Entry& entry) const;

  Path path_;
  std::multimap<std::string, Entry> entries_;
};

}  // namespace tessera::io
