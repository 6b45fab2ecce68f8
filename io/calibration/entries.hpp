#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

/// The named lists of numbers of a calibration file, whatever its syntax. Names match without regard to case and
/// underscores, and matrices are row by row. Errors do not name the file.
class CalibrationEntries {
 public:
  /// Spellings of one name; messages give the first.
  using Names = std::vector<std::string>;

  /// OpenCV's XML or YAML, or lines of "name=numbers" or "name: numbers". Lines without a name are P0, P1 and so on.
  CalibrationEntries(const std::string& text, const Path& extension);

  [[nodiscard]] bool has(const Names& names) const { return find(names) != nullptr; }
  /// Refuses an entry that is missing, is not all finite numbers, or has none of these lengths.
  [[nodiscard]] std::vector<double> numbers(const Names& names, std::initializer_list<std::size_t> lengths) const;
  [[nodiscard]] double number(const Names& names) const { return numbers(names, {1}).front(); }

 private:
  struct Entry {
    std::string name;
    std::string text;
  };

  void add(const std::string& name, const std::string& text);
  void read_xml(const std::string& text);
  void read_yaml(const std::string& text);
  void read_yaml_document(const std::string& text, Index first_line);
  void read_lines(const std::string& text);
  [[nodiscard]] const Entry* find(const Names& names) const;

  std::multimap<std::string, Entry> entries_;
};

}  // namespace tessera::io
