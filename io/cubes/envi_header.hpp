#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/sample_type.hpp"

namespace tessera::io {

/// The `key = value` pairs of an ENVI header. Keys are asked for in lower case. Errors do not name the file.
class EnviHeader {
 public:
  explicit EnviHeader(std::string_view text);

  /// Without its braces. A key that is given twice must have the same value twice.
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const;
  [[nodiscard]] std::string required_text(const std::string& key) const;
  /// The key is required unless there is a fallback.
  [[nodiscard]] Index integer(const std::string& key, std::optional<Index> default_value = std::nullopt) const;
  [[nodiscard]] std::optional<double> real(const std::string& key) const;
  /// Empty if the key is absent.
  [[nodiscard]] std::vector<std::string> list(const std::string& key) const;
  [[nodiscard]] std::vector<double> reals(const std::string& key) const;

 private:
  std::multimap<std::string, std::string> values_;
};

/// The `data type` codes. ENVI has none for signed bytes.
const std::map<Index, SampleType>& envi_sample_types();

}  // namespace tessera::io
