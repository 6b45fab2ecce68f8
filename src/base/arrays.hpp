#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/array_spec.hpp"
#include "base/sample_type.hpp"

namespace tessera {

using RootAttribute = std::variant<std::string, std::vector<std::string>, Index, double>;

/// A dataset in memory: numbers, the last axis fastest, or else texts.
struct Array {
  ArraySpec spec;
  SampleType type = SampleType::float32;
  std::shared_ptr<std::byte[]> values{};  ///< null for texts
  std::vector<std::string> texts{};
  std::vector<Index> strides_bytes{};  ///< of an input that lies otherwise; they may be negative
  bool is_on_gpu = false;
  std::map<std::string, std::vector<double>> numeric_attributes{};  ///< of an input, such as _FillValue
};

/// All that a file of arrays holds, in memory: a result, or an input.
struct ArraySet {
  std::vector<Array> arrays;
  std::map<std::string, RootAttribute> attributes;
};

}  // namespace tessera
