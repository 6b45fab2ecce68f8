#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/portable.hpp"

struct matvar_t;

namespace tessera::io {

/// A part of a MATLAB variable that is held in memory: numbers, text, a cell array or a struct array. Asking for what
/// it is not is an input error, which names the part as MATLAB would: "model.filters(3).size".
class MatlabValue {
 public:
  explicit MatlabValue(std::shared_ptr<const matvar_t> variable);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// 0 for an empty value of any kind.
  [[nodiscard]] Index size() const;
  /// An entry of a cell array or a struct array, counted from 0.
  [[nodiscard]] MatlabValue at(Index entry) const;
  [[nodiscard]] bool has(const std::string& field) const;
  [[nodiscard]] MatlabValue operator[](const std::string& field) const;

  [[nodiscard]] std::vector<double> numbers() const;
  [[nodiscard]] std::vector<double> numbers(Index count) const;
  [[nodiscard]] std::vector<int> integers() const;
  [[nodiscard]] std::vector<int> integers(Index count) const;
  [[nodiscard]] double number() const { return numbers(1).front(); }
  [[nodiscard]] int integer() const { return integers(1).front(); }
  [[nodiscard]] std::string text() const;

 private:
  [[noreturn]] void refuse(const std::string& cause) const;
  [[nodiscard]] MatlabValue child(Index index, std::string name) const;
  [[nodiscard]] std::vector<std::string> fields() const;

  std::shared_ptr<const matvar_t> variable_;  ///< null for an empty value
  std::string name_;
  Index entry_ = -1;  ///< of a struct array, once one is chosen
};

}  // namespace tessera::io
