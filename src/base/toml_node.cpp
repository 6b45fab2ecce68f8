#include "base/toml_node.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/wording.hpp"

namespace tessera {

void TomlNode::refuse(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}{}{}", place, key, key.empty() ? "" : ": ", cause));
}

const std::vector<TomlNode>& TomlNode::entries() const {
  if (kind != Kind::table) refuse("should be a table of keys and values");
  return children;
}

const TomlNode* TomlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &TomlNode::key);
  return found == children.end() ? nullptr : &*found;
}

const TomlNode& TomlNode::at(std::string_view name) const {
  const auto* found = find(name);
  if (found == nullptr) refuse(fmt::format("the key '{}' is missing", name));
  return *found;
}

void TomlNode::allow_only(const std::vector<std::string>& known) const {
  for (const auto& entry : entries()) {
    if (std::ranges::count(known, entry.key) > 0) continue;
    throw InputError(
        fmt::format("{}: '{}' is not a key{}{}", entry.place, entry.key, key.empty() ? "" : " of [" + key + "]",
                    did_you_mean(entry.key, known, fmt::format("; the keys are {}", fmt::join(known, ", ")))));
  }
}

std::vector<TomlNode> TomlNode::items() const { return kind == Kind::list ? children : std::vector{*this}; }

const std::string& TomlNode::scalar() const {
  if (kind != Kind::scalar) refuse(fmt::format("should be one value, not a {}", kind == Kind::list ? "list" : "table"));
  return text;
}

Value TomlNode::value(const Parameter& parameter) const {
  std::vector<std::string> typed;
  for (const auto& item : items()) typed.push_back(item.scalar());
  if (typed.empty() && parameter.kind == Parameter::Kind::texts) return {};
  return blame([&] { return parse_value(parameter, typed); });
}

double TomlNode::real(double min, double max) const {
  return std::get<double>(value({.name = key, .kind = Parameter::Kind::real, .min = min, .max = max}));
}

Index TomlNode::count(Index min, Index max) const {
  return std::get<Index>(value({.name = key,
                                .kind = Parameter::Kind::integer,
                                .min = static_cast<double>(min),
                                .max = static_cast<double>(max)}));
}

void TomlNode::read_into(Parameters& parameters, const std::vector<Parameter>& table) const {
  allow_only(names_of(table));
  for (const auto& entry : children) {
    parameters.set(entry.key, entry.value(*std::ranges::find(table, entry.key, &Parameter::name)));
  }
}

std::vector<std::string> names_of(const std::vector<Parameter>& table) {
  std::vector<std::string> names(table.size());
  std::ranges::transform(table, names.begin(), &Parameter::name);
  return names;
}

std::string as_key(std::string_view typed) {
  auto key = lower_case(trim(typed));
  std::ranges::replace_if(
      key, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  return key;
}

}  // namespace tessera
