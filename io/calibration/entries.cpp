#include "io/calibration/entries.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/xml/document.hpp"

namespace tessera::io {
namespace {

std::string key_of(std::string_view name) {
  auto key = lower_case(trim(name));
  std::erase(key, '_');
  return key;
}

std::vector<std::string> words_in(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view("[];,\t\r\n").find(letter) != std::string_view::npos; }, ' ');
  std::vector<std::string> words;
  for (const auto word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// A scalar, a list, a list of rows, or the `data` of a matrix.
std::string text_of(const YAML::Node& node, int depth = 0) {
  if (node.IsScalar()) return node.Scalar();
  if (node.IsMap()) {
    for (const auto& entry : node) {
      if (depth == 0 && key_of(entry.first.Scalar()) == "data") return text_of(entry.second, 1);
    }
    return "";
  }
  // Aliases can nest lists without end, and no matrix is this deep or long.
  constexpr std::size_t max_items = 32;
  if (depth > 2 || node.size() > max_items) return "...";
  std::string text;
  for (const auto& item : node) text += text_of(item, depth + 1) + ' ';
  return text;
}

}  // namespace

CalibrationEntries::CalibrationEntries(const Path& path) : path_(path) {
  const auto text = read_text(path, 4 * mebibyte);
  const auto content = trim(text);
  if (content.empty()) refuse("is empty");
  if (content.starts_with('<')) {
    read_xml(text);
  } else if (content.starts_with("%YAML") || content.starts_with('{') || has_extension(path, {".yml", ".yaml"})) {
    read_yaml(text);
  } else {
    read_lines(text);
  }
}

void CalibrationEntries::refuse(const std::string& cause) const { throw InputError(path_.string() + ": " + cause); }

void CalibrationEntries::add(const std::string& name, const std::string& text, Index line) {
  entries_.emplace(key_of(name), Entry{name, text, line});
}

void CalibrationEntries::read_xml(const std::string& text) {
  const auto document = with_prefix(path_, [&] { return parse_xml(text); });
  Index line = 1;
  auto counted = text.begin();
  for (const auto& node : document.document_element().children()) {
    const auto holder = node.child("data") ? node.child("data") : node;
    const auto start =
        text.begin() + std::clamp<Index>(holder.offset_debug(), counted - text.begin(), std::ssize(text));
    line += std::count(std::exchange(counted, start), start, '\n');
    add(node.name(), holder.child_value(), line);
  }
}

void CalibrationEntries::read_yaml(const std::string& text) {
  // Files that were joined hold several documents. They are parted here, since LoadAll never ends on a stray comma.
  std::string document;
  Index first_line = 1;
  for (Index number = 1; const auto line : split_lines(text)) {
    // OpenCV's first line, "%YAML:1.0", is not YAML.
    const bool is_directive = trim(line).starts_with("%YAML");
    if (is_directive || line.starts_with("---"))
      read_yaml_document(std::exchange(document, {}), std::exchange(first_line, number));
    document.append(is_directive ? "" : line).push_back('\n');
    // OpenCV needs no space after a colon, and ORB-SLAM's files leave it out.
    if (trim(line).starts_with("data:[")) document.insert(document.size() - 1 - line.size() + line.find('['), " ");
    ++number;
  }
  read_yaml_document(document, first_line);
}

void CalibrationEntries::read_yaml_document(const std::string& text, Index first_line) try {
  const auto document = YAML::Load(text);
  if (!document.IsMap()) return;
  const auto add_node = [&](const std::string& prefix, const auto& entry) {
    add(prefix + entry.first.Scalar(), text_of(entry.second), first_line + entry.first.Mark().line);
  };
  for (const auto& entry : document) {
    add_node("", entry);
    // Aliases can repeat one map without end, and only a camera's is of use.
    const auto key = key_of(entry.first.Scalar());
    if (!entry.second.IsMap() || (key != "cam0" && key != "cam1")) continue;
    if (entries_.count(key) > 2) refuse(entry.first.Scalar() + " is given more than twice");
    for (const auto& inner : entry.second) add_node(entry.first.Scalar() + ".", inner);
  }
} catch (const YAML::Exception& error) {
  // These are the library's words for passing its own limit.
  if (error.msg == YAML::ErrorMsg::BAD_FILE) refuse("its lists and maps are nested too deep");
  const bool has_tabs = text.find("\n\t") != std::string::npos;
  refuse(fmt::format("line {}: is not YAML: {}{}", first_line + error.mark.line, error.msg,
                     has_tabs ? "; indent with spaces, not tabs" : ""));
}

void CalibrationEntries::read_lines(const std::string& text) {
  int unnamed = 0;
  std::string section;
  for (Index number = 1; const auto whole_line : split_lines(text)) {
    const std::string line(trim(whole_line.substr(0, whole_line.find('#'))));
    const auto words = words_in(line);
    if (const auto end = line.find_first_of("=:"); end != std::string::npos) {
      const std::string name(trim(std::string_view(line).substr(0, end)));
      add(name, line.substr(end + 1), number);
      if (!section.empty()) add(section + name, line.substr(end + 1), number);
    } else if (!words.empty() && parse_real(words.front())) {
      add(fmt::format("P{}", unnamed++), line, number);
    } else if (!words.empty() && line.starts_with('[')) {
      constexpr std::size_t max_section_bytes = 64;
      section = words.front().substr(0, max_section_bytes) + ".";
    }
    ++number;
  }
}

const CalibrationEntries::Entry* CalibrationEntries::find(const Names& names) const {
  for (const auto& name : names) {
    const auto [first, end] = entries_.equal_range(key_of(name));
    if (first == end) continue;
    for (auto other = first; other != end; ++other) {
      if (words_in(other->second.text) != words_in(first->second.text)) {
        refuse(fmt::format("{} is given twice, with different values", first->second.name));
      }
    }
    return &first->second;
  }
  return nullptr;
}

void CalibrationEntries::require_text(const Entry& entry) const {
  for (Index line = entry.line; const auto part : split_lines(entry.text)) require_utf8(part, path_, line++);
}

std::optional<std::string> CalibrationEntries::word(const Names& names) const {
  const auto* entry = find(names);
  if (entry == nullptr) return std::nullopt;
  require_text(*entry);
  std::string text(trim(entry->text));
  std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
  return text.empty() ? std::nullopt : std::optional(text);
}

std::vector<double> CalibrationEntries::numbers(const Names& names, std::initializer_list<std::size_t> lengths) const {
  const auto* entry = find(names);
  if (entry == nullptr) refuse(fmt::format("lacks {}", names.front()));
  require_text(*entry);
  std::vector<double> values;
  for (const auto& word : words_in(entry->text)) {
    const auto value = parse_real(word);
    if (!value || !std::isfinite(*value)) refuse(fmt::format("{}: '{}' is not a number", entry->name, word));
    values.push_back(*value);
  }
  if (std::ranges::count(lengths, values.size()) == 0) {
    const bool may_be_decimal_commas = values.size() > std::max(lengths) && entry->text.find(',') != std::string::npos;
    refuse(fmt::format("{} has {} numbers, but needs {}{}", entry->name, values.size(), fmt::join(lengths, " or "),
                       may_be_decimal_commas ? "; the decimal mark must be a point" : ""));
  }
  return values;
}

}  // namespace tessera::io
