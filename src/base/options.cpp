#include "base/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace tessera {
namespace {

template <class T>
Value unless_empty(const T& held) {
  return held.empty() ? Value() : Value(held);
}

template <class T>
T held_or_empty(const Value& value) {
  const T* held = std::get_if<T>(&value);
  return held == nullptr ? T() : *held;
}

}  // namespace

Value Fields::exchange(const char* name, Parameter::Kind kind, Value initial, std::string_view help,
                       const Rules& rules) {
  if (given_ != nullptr) return given_->value(name);
  table.push_back({name, rules.is_size ? Parameter::Kind::bytes : kind,
                   kind == Parameter::Kind::flag ? "" : to_text(initial), std::string(help), rules.min, rules.max,
                   rules.words, rules.takes_file, rules.changes_result});
  return initial;
}

void Fields::add(const char* name, bool& member, std::string_view help, const Rules& rules) {
  member = std::get<bool>(exchange(name, Parameter::Kind::flag, member, help, rules));
}

void Fields::add(const char* name, Index& member, std::string_view help, const Rules& rules) {
  member = std::get<Index>(exchange(name, Parameter::Kind::integer, member, help, rules));
}

void Fields::add(const char* name, int& member, std::string_view help, Rules rules) {
  rules.min = std::max<double>(rules.min, std::numeric_limits<int>::min());
  rules.max = std::min<double>(rules.max, std::numeric_limits<int>::max());
  member = static_cast<int>(std::get<Index>(exchange(name, Parameter::Kind::integer, Index{member}, help, rules)));
}

void Fields::add(const char* name, double& member, std::string_view help, const Rules& rules) {
  member = std::get<double>(exchange(name, Parameter::Kind::real, member, help, rules));
}

void Fields::add(const char* name, float& member, std::string_view help, const Rules& rules) {
  // The default 0.1F is shown, and stored, as 0.1.
  const double initial = parse_real(fmt::format("{}", member)).value();
  member = static_cast<float>(std::get<double>(exchange(name, Parameter::Kind::real, initial, help, rules)));
}

template <class Number>
void Fields::add_number(const char* name, NumberOr<Number>& member, std::string_view help, const Rules& rules) {
  const auto value = exchange(name, std::is_integral_v<Number> ? Parameter::Kind::integer : Parameter::Kind::real,
                              member.number ? Value(*member.number) : unless_empty(member.text), help, rules);
  const auto* number = std::get_if<Number>(&value);
  member = {number == nullptr ? std::nullopt : std::optional(*number), held_or_empty<std::string>(value)};
}

template <class Number>
void Fields::add_number(const char* name, std::optional<Number>& member, std::string_view help, const Rules& rules) {
  NumberOr<Number> either{member, rules.words.empty() ? "" : rules.words.front()};
  add_number(name, either, help, rules);
  member = either.number;
}

void Fields::add(const char* name, std::optional<Index>& member, std::string_view help, const Rules& rules) {
  add_number(name, member, help, rules);
}

void Fields::add(const char* name, std::optional<double>& member, std::string_view help, const Rules& rules) {
  add_number(name, member, help, rules);
}

void Fields::add(const char* name, NumberOr<Index>& member, std::string_view help, const Rules& rules) {
  add_number(name, member, help, rules);
}

void Fields::add(const char* name, NumberOr<double>& member, std::string_view help, const Rules& rules) {
  add_number(name, member, help, rules);
}

void Fields::add(const char* name, std::string& member, std::string_view help, const Rules& rules) {
  member = held_or_empty<std::string>(exchange(name, Parameter::Kind::text, unless_empty(member), help, rules));
}

void Fields::add(const char* name, std::filesystem::path& member, std::string_view help, Rules rules) {
  rules.takes_file = true;
  auto text = member.string();
  add(name, text, help, rules);
  member = text;
}

void Fields::add(const char* name, std::vector<double>& member, std::string_view help, const Rules& rules) {
  const auto value = exchange(name, Parameter::Kind::reals, unless_empty(member), help, rules);
  member = held_or_empty<std::vector<double>>(value);
}

void Fields::add(const char* name, std::vector<std::string>& member, std::string_view help, const Rules& rules) {
  const auto value = exchange(name, Parameter::Kind::texts, unless_empty(member), help, rules);
  member = given_ != nullptr && rules.splits_at_commas ? given_->listed(name)
                                                       : held_or_empty<std::vector<std::string>>(value);
}

void Fields::choice(const char* name, std::string& member, std::string_view help, const Rules& rules) {
  member = held_or_empty<std::string>(exchange(name, Parameter::Kind::word, unless_empty(member), help, rules));
}

int Fields::choose(const char* name, int initial, std::string_view help, const Rules& rules) {
  auto word = initial < 0 ? "" : rules.words.at(initial);
  choice(name, word, help, rules);
  return word.empty() ? -1 : static_cast<int>(std::ranges::find(rules.words, word) - rules.words.begin());
}

}  // namespace tessera
