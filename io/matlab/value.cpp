#include "io/matlab/value.hpp"

#include <fmt/core.h>
#include <matio.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tessera::io {
namespace {

template <class Sample>
std::vector<double> widened(const matvar_t& variable) {
  const auto* first = static_cast<const Sample*>(variable.data);
  return {first, first + variable.nbytes / sizeof(Sample)};
}

/// Empty for anything but real numbers and characters.
std::vector<double> stored_numbers(const matvar_t& variable) {
  if (variable.data == nullptr || variable.isComplex != 0 || variable.class_type == MAT_C_SPARSE) return {};
  switch (variable.data_type) {
    case MAT_T_DOUBLE: return widened<double>(variable);
    case MAT_T_SINGLE: return widened<float>(variable);
    case MAT_T_INT8: return widened<std::int8_t>(variable);
    case MAT_T_UTF8:
    case MAT_T_UINT8: return widened<std::uint8_t>(variable);
    case MAT_T_INT16: return widened<std::int16_t>(variable);
    case MAT_T_UTF16:
    case MAT_T_UINT16: return widened<std::uint16_t>(variable);
    case MAT_T_INT32: return widened<std::int32_t>(variable);
    case MAT_T_UINT32: return widened<std::uint32_t>(variable);
    case MAT_T_INT64: return widened<std::int64_t>(variable);
    case MAT_T_UINT64: return widened<std::uint64_t>(variable);
    default: return {};
  }
}

}  // namespace

MatlabValue::MatlabValue(std::shared_ptr<const matvar_t> variable)
    : variable_(std::move(variable)), name_(variable_->name == nullptr ? "" : variable_->name) {}

void MatlabValue::refuse(const std::string& cause) const { throw InputError(name_ + " " + cause); }

Index MatlabValue::size() const {
  if (entry_ >= 0) return 1;
  if (!variable_ || variable_->dims == nullptr || variable_->rank == 0) return 0;
  std::size_t size = 1;
  for (int axis = 0; axis < variable_->rank; ++axis) size *= variable_->dims[axis];
  return static_cast<Index>(size);
}

MatlabValue MatlabValue::child(Index index, std::string name) const {
  if (variable_->data == nullptr || bytes_of<void*>(index) >= static_cast<Index>(variable_->nbytes)) {
    refuse("is incomplete");
  }
  auto child = *this;
  child.variable_ = {variable_, static_cast<matvar_t* const*>(variable_->data)[index]};
  child.name_ = std::move(name);
  child.entry_ = -1;
  return child;
}

MatlabValue MatlabValue::at(Index entry) const {
  if (entry < 0 || entry >= size()) refuse(fmt::format("has {} entries, and none numbered {}", size(), entry + 1));
  if (variable_->class_type == MAT_C_CELL) return child(entry, fmt::format("{}{{{}}}", name_, entry + 1));
  if (variable_->class_type != MAT_C_STRUCT) refuse("should be a cell array or a struct array");
  auto chosen = *this;
  chosen.name_ = fmt::format("{}({})", name_, entry + 1);
  chosen.entry_ = std::max(entry_, entry);
  return chosen;
}

std::vector<std::string> MatlabValue::fields() const {
  if (size() != 1 || variable_->class_type != MAT_C_STRUCT) return {};
  std::vector<std::string> fields(Mat_VarGetNumberOfFields(const_cast<matvar_t*>(variable_.get())));
  char* const* names = Mat_VarGetStructFieldnames(variable_.get());
  for (std::size_t i = 0; names != nullptr && i < fields.size(); ++i) fields[i] = names[i] == nullptr ? "" : names[i];
  return fields;
}

bool MatlabValue::has(const std::string& field) const { return std::ranges::count(fields(), field) > 0; }

MatlabValue MatlabValue::operator[](const std::string& field) const {
  const auto names = fields();
  const auto found = std::ranges::find(names, field);
  if (found == names.end()) refuse(fmt::format("should be a struct with the field '{}'", field));
  return child(std::max<Index>(entry_, 0) * std::ssize(names) + (found - names.begin()), name_ + "." + field);
}

std::vector<double> MatlabValue::numbers() const {
  if (size() == 0) return {};
  auto numbers = stored_numbers(*variable_);
  if (std::ssize(numbers) != size() || variable_->class_type == MAT_C_CHAR) refuse("should hold numbers");
  return numbers;
}

std::vector<double> MatlabValue::numbers(Index count) const {
  if (size() != count) refuse(fmt::format("has {} values, not {}", size(), count));
  return numbers();
}

std::vector<int> MatlabValue::integers() const { return integers(size()); }

std::vector<int> MatlabValue::integers(Index count) const {
  std::vector<int> integers;
  for (const double number : numbers(count)) {
    if (!(std::abs(number) < 1e9) || number != std::floor(number))
      refuse(fmt::format("holds {}, not a whole number", number));
    integers.push_back(static_cast<int>(number));
  }
  return integers;
}

std::string MatlabValue::text() const {
  if (size() == 0) return {};
  if (variable_->class_type != MAT_C_CHAR) refuse("should be text");
  std::string text;
  for (const double number : stored_numbers(*variable_)) {
    const auto code = static_cast<unsigned>(number);
    if (code < 0x80 || variable_->data_type == MAT_T_UTF8) {
      text += static_cast<char>(code);
      continue;
    }
    if (code >= 0x800) text += static_cast<char>(0xE0 | code >> 12);
    text += static_cast<char>(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6);
    text += static_cast<char>(0x80 | (code & 0x3F));
  }
  return text;
}

}  // namespace tessera::io
