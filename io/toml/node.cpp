#include "io/toml/node.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "base/utf8.hpp"

namespace tessera::io {
namespace {

constexpr Index max_file_bytes = 16 * mebibyte;
constexpr int max_depth = 16;

std::string text_of(const toml::node& scalar) {
  if (const auto* text = scalar.as_string()) return text->get();
  if (const auto* integer = scalar.as_integer()) return std::to_string(integer->get());
  if (const auto* real = scalar.as_floating_point()) return fmt::format("{}", real->get());
  std::ostringstream text;
  text << toml::node_view(scalar);
  return text.str();
}

TomlNode convert(const toml::node& source, const std::string& key, const std::string& file, int depth) {
  TomlNode node{TomlNode::Kind::table, key, file, {}, {}};
  if (depth > 0) node.place += fmt::format(": line {}", source.source().begin.line);
  if (depth > max_depth) node.refuse(fmt::format("is nested more than {} deep", max_depth));
  if (const auto* list = source.as_array()) {
    node.kind = TomlNode::Kind::list;
    for (const auto& item : *list) node.children.push_back(convert(item, key, file, depth + 1));
  } else if (const auto* table = source.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [name, entry] : *table) entries.emplace_back(&name, &entry);
    std::ranges::sort(entries,
                      [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
    std::set<std::string> seen;
    for (const auto& [name, entry] : entries) {
      const auto& child = node.children.emplace_back(convert(*entry, as_key(name->str()), file, depth + 1));
      if (!seen.insert(child.key).second) child.refuse("is given twice");
    }
  } else {
    node.kind = TomlNode::Kind::scalar;
    node.text = text_of(source);
    if (node.text.find('\0') != std::string::npos) node.refuse("holds a null character");
  }
  return node;
}

/// toml++ bounds the nesting of values, but follows a dotted key to any depth, and overflows the stack.
void refuse_endless_keys(std::string_view text, const std::string& name) {
  constexpr int max_parts = 256;
  Index line = 1;
  int parts = 0;
  for (char before = 0; const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '\n' || letter == ',' || letter == '/' || letter == '=') parts = 0;
    if (letter == '.' && before != '.' && ++parts > max_parts)
      throw InputError(fmt::format("{}: line {}: is nested more than {} deep", name, line, max_depth));
    before = letter;
  }
}

/// TOML is UTF-8 throughout, but a comment's bytes mean nothing here.
std::string without_foreign_comments(std::string_view text, const std::string& name) {
  // In a string of several lines, a # starts no comment.
  const bool has_long_strings =
      text.find(R"(""")") != std::string_view::npos || text.find("'''") != std::string_view::npos;
  std::string kept;
  for (Index number = 0; auto line : split(text, '\n')) {
    char quote = 0;
    for (std::size_t at = has_long_strings || is_utf8(line) ? line.size() : 0; at < line.size(); ++at) {
      if (quote == 0 && line[at] == '#') {
        line = line.substr(0, at);
      } else if (quote == '"' && line[at] == '\\') {
        ++at;
      } else if (line[at] == quote || (quote == 0 && (line[at] == '"' || line[at] == '\''))) {
        quote = quote == 0 ? line[at] : '\0';
      }
    }
    require_utf8(line, name, ++number);
    kept.append(line).append("\n");
  }
  return kept;
}

void place_at(TomlNode& node, const std::string& place) {
  node.place = place;
  for (auto& child : node.children) place_at(child, place);
}

TomlNode typed_value(std::string_view text, const std::string& key) {
  refuse_endless_keys(text, "--set");
  try {
    const auto table = toml::parse(fmt::format("value = {}", text));
    if (table.size() == 1) return convert(*table.get("value"), key, "--set", 0);
  } catch (const toml::parse_error& error) {
    if (text.starts_with('[') || text.starts_with('{'))
      throw InputError(fmt::format("--set: {}: is not valid TOML: {}", key, error.description()));
  }
  return {TomlNode::Kind::scalar, key, {}, std::string(text), {}};
}

}  // namespace

void set_key(TomlNode& table, std::string_view setting) {
  const auto equals = setting.find('=');
  const auto names = split(setting.substr(0, equals), '.');
  if (equals == std::string_view::npos || std::ssize(names) > max_depth || !is_utf8(setting) ||
      std::ranges::any_of(names, [](std::string_view name) { return trim(name).empty(); }))
    throw InputError(fmt::format("--set: '{:.60}' is not KEY=VALUE", setting));
  auto* node = &table;
  for (const auto name : names) {
    if (node->kind != TomlNode::Kind::table)
      throw InputError(fmt::format("--set: {} is no table, and so has no key '{}'", node->key, name));
    auto& all = node->children;
    const auto found = std::ranges::find(all, as_key(name), &TomlNode::key);
    node = found != all.end() ? &*found
                              : &all.emplace_back(TomlNode{TomlNode::Kind::table, as_key(name), "--set", {}, {}});
  }
  *node = typed_value(trim(setting.substr(equals + 1)), node->key);
  place_at(*node, "--set");
}

TomlNode parse_toml(std::string_view text, const std::string& name) {
  refuse_endless_keys(text, name);
  try {
    return convert(is_utf8(text) ? toml::parse(text) : toml::parse(without_foreign_comments(text, name)), "", name, 0);
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    const auto lines = split(text, '\n');
    const auto shown = line >= 1 && line <= lines.size() ? trim(lines[line - 1]).substr(0, 200) : "";
    throw InputError(fmt::format("{}: line {}: is not valid TOML: {}\n    {}", name, line, error.description(), shown));
  }
}

TomlNode read_toml(const Path& path) { return parse_toml(read_text(path, max_file_bytes), path); }

}  // namespace tessera::io
