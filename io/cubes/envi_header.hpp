#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/sample_type.hpp"

namespace tessera::io {

/// The `key = value` pairs of an ENVI header. Keys are asked for in lower case. Errors do not name the file.
class EnviHeader {
 public:
  explicit EnviHeader(std::string_view text);

  /// Without its braces. A key that is given twice must have the same value twice.
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const;
  [[nodiscard]] std::string required_text(const std::string& key) const;
  /// The key is required unless there is a default.
  [[nodiscard]] Index integer(const std::string& key, std::optional<Index> default_value = std::nullopt) const;
  [[nodiscard]] std::optional<double> real(const std::string& key) const;
  /// Empty if the key is absent.
  [[nodiscard]] std::vector<std::string> list(const std::string& key) const;
  [[nodiscard]] std::vector<double> reals(const std::string& key) const;
  /// Likewise, for a list that should have `count` numbers: in "{400,5, 410,5}" that tells the decimal commas.
  [[nodiscard]] std::vector<double> reals(const std::string& key, Index count) const;

  /// Refuses a value that is not UTF-8. This error does name the file, as `path`, and the line.
  void require_utf8(const std::string& key, const Path& path) const;

 private:
  std::multimap<std::string, std::string> values_;
  std::map<std::string, std::pair<Index, std::string>> not_utf8_;  ///< the first such line of a value, and its number
};

/// The `data type` codes. ENVI has none for signed bytes.
const std::map<Index, SampleType>& envi_sample_types();

}  // namespace tessera::io
