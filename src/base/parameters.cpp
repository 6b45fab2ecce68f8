#include "base/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"

namespace tessera {
namespace {

using Kind = Parameter::Kind;

[[noreturn]] void refuse(const Parameter& parameter, const std::string& typed) {
  if (parameter.kind == Kind::word) {
    throw InputError(fmt::format("'{}' is not one of {}{}", typed, fmt::join(parameter.words, ", "),
                                 did_you_mean(typed, parameter.words)));
  }
  const char* expected = "a number";
  if (parameter.kind == Kind::flag) expected = "true or false";
  if (parameter.kind == Kind::integer) expected = "a whole number";
  if (parameter.kind == Kind::bytes) expected = "a size such as 256M or 2G";
  throw InputError(fmt::format("'{}' is not {}{}{}", typed, expected, parameter.words.empty() ? "" : " or ",
                               fmt::join(parameter.words, " or ")));
}

template <class Number>
Number checked(const Parameter& parameter, const std::string& typed, std::optional<Number> number) {
  if (!number || !std::isfinite(*number)) refuse(parameter, typed);
  const auto real = static_cast<double>(*number);
  if (real < parameter.min) throw InputError(fmt::format("{} is below the least value, {}", typed, parameter.min));
  if (real > parameter.max) throw InputError(fmt::format("{} is above the greatest value, {}", typed, parameter.max));
  return *number;
}

/// K, M, G and T are powers of 1024, as they are to Slurm.
std::optional<Index> parse_bytes(std::string_view typed) {
  auto text = lower_case(trim(typed));
  if (text.ends_with('b')) text.pop_back();
  if (text.ends_with('i')) text.pop_back();
  const auto unit = text.empty() ? std::string_view::npos : std::string_view("kmgt").find(text.back());
  if (unit != std::string_view::npos) text.pop_back();
  const auto number = parse_real(text);
  if (!number) return std::nullopt;
  const double bytes = std::ldexp(*number, unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit + 1));
  if (!(std::abs(bytes) < 0x1p62)) return std::nullopt;
  return static_cast<Index>(bytes);
}

Value parse_one(const Parameter& parameter, const std::string& typed) {
  auto word = lower_case(typed);
  if (std::ranges::count(parameter.words, word) > 0) return word;
  if (parameter.takes_file && !typed.empty() && !parse_real(typed)) return typed;
  switch (parameter.kind) {
    case Kind::integer: return checked(parameter, typed, parse_integer(typed));
    case Kind::real: return checked(parameter, typed, parse_real(typed));
    case Kind::bytes: return checked(parameter, typed, parse_bytes(typed));
    case Kind::text: return typed;
    case Kind::flag:
      if (word == "true" || word == "false") return word == "true";
      break;
    default: break;
  }
  refuse(parameter, typed);
}

}  // namespace

std::string Parameter::flag() const {
  auto flag = "--" + name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string Parameter::syntax() const {
  auto forms = words;
  if (kind == Kind::integer) forms.emplace_back("N");
  if (kind == Kind::real) forms.emplace_back("X");
  if (kind == Kind::reals) forms.emplace_back("X...");
  if (kind == Kind::bytes) forms.emplace_back("SIZE");
  if (kind == Kind::text && !takes_file) forms.emplace_back("NAME");
  if (kind == Kind::texts && !takes_file) forms.emplace_back("VALUE...");
  if (takes_file) forms.emplace_back(is_list() ? "FILE..." : "FILE");
  return fmt::format("{}", fmt::join(forms, "|"));
}

Value parse_value(const Parameter& parameter, const std::vector<std::string>& typed) {
  if (typed.empty()) throw InputError("needs a value");
  if (parameter.kind == Kind::texts) return typed;
  if (parameter.kind != Kind::reals) {
    if (typed.size() > 1) throw InputError(fmt::format("takes one value, not {}", typed.size()));
    return parse_one(parameter, typed.front());
  }
  std::vector<double> numbers;
  for (const auto& text : typed) {
    for (const auto part : split(text, ' ')) {
      if (!part.empty()) numbers.push_back(checked(parameter, std::string(part), parse_real(part)));
    }
  }
  if (numbers.empty()) throw InputError("needs a value");
  return numbers;
}

std::string to_text(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return {};
        } else if constexpr (std::is_same_v<T, std::vector<double>> || std::is_same_v<T, std::vector<std::string>>) {
          return fmt::format("{}", fmt::join(held, " "));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

Parameters::Parameters(const std::vector<Parameter>& table) {
  for (const auto& parameter : table) {
    auto& value = values_[parameter.name];
    if (parameter.kind == Kind::flag) value = false;
    if (!parameter.default_value.empty()) value = parse_value(parameter, {parameter.default_value});
  }
}

Parameters::Parameters(const std::vector<Parameter>& table, const Json& stored) : Parameters(table) {
  for (const auto& parameter : table) {
    std::vector<std::string> typed;
    for (const auto& item : stored.value(parameter.name, Json()))
      typed.push_back(item.is_string() ? item.get<std::string>() : item.dump());
    if (!typed.empty()) set(parameter.name, with_prefix(parameter.name, [&] { return parse_value(parameter, typed); }));
  }
}

std::vector<std::string> Parameters::listed(const std::string& name) const {
  std::vector<std::string> words;
  for (const auto& typed : find<std::vector<std::string>>(name).value_or(words)) {
    for (const auto word : split(typed, ',')) words.emplace_back(trim(word));
  }
  std::erase(words, "");
  return words;
}

Json Parameters::to_json() const {
  auto json = Json::object();
  for (const auto& [name, value] : values_) {
    json[name] = std::visit(
        []<class T>(const T& held) {
          if constexpr (std::is_same_v<T, std::monostate>) {
            return Json();
          } else {
            return Json(held);
          }
        },
        value);
  }
  return json;
}

}  // namespace tessera
