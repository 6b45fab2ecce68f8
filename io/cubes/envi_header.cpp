#include "io/cubes/envi_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace tessera::io {
namespace {

/// "Header  Offset" and "header_offset" are both "header offset".
std::string plain_key(std::string_view key) {
  auto spaced = lower_case(key);
  // The last two make a no-break space, as text that was copied from a page has.
  std::ranges::replace_if(
      spaced, [](char letter) { return letter == '_' || letter == '\xC2' || letter == '\xA0'; }, ' ');
  std::istringstream words(spaced);
  std::string plain;
  for (std::string word; words >> word;) plain += (plain.empty() ? "" : " ") + word;
  return plain;
}

double header_number(const std::string& key, const std::string& text) {
  const auto number = parse_real(text);
  if (!number) throw InputError(fmt::format("'{}' holds '{:.40}', which is not a number", key, text));
  return *number;
}

/// Blanks part the numbers, and so do commas that are no decimal marks.
std::vector<double> numbers_in_list(const std::string& key, std::string list, bool has_decimal_commas) {
  for (std::size_t at = 0; at < list.size(); ++at) {
    const bool is_decimal = has_decimal_commas && std::isdigit(static_cast<unsigned char>(list[at + 1])) != 0;
    if (list[at] == ',') list[at] = is_decimal ? '.' : ' ';
    if (list[at] == ';') list[at] = ' ';
  }
  std::istringstream words(list);
  std::vector<double> numbers;
  for (std::string word; words >> word;) numbers.push_back(header_number(key, word));
  return numbers;
}

}  // namespace

EnviHeader::EnviHeader(std::string_view text) {
  if (!lower_case(trim(text).substr(0, 4)).starts_with("envi")) {
    throw InputError("is no ENVI header: it does not begin with 'ENVI'");
  }
  const auto lines = split_lines(text);
  const auto is_comment = [](std::string_view line) { return trim(line).starts_with(';'); };
  for (std::size_t number = 0; number < lines.size(); ++number) {
    const auto equals = lines[number].find('=');
    if (is_comment(lines[number]) || equals == std::string_view::npos) continue;
    const auto key = plain_key(lines[number].substr(0, equals));
    std::string value(trim(lines[number].substr(equals + 1)));
    if (value.empty() && number + 1 < lines.size() && trim(lines[number + 1]).starts_with('{')) {
      value = trim(lines[++number]);
    }
    const auto note_encoding = [&](std::string_view part) {
      if (!is_utf8(part)) not_utf8_.try_emplace(key, static_cast<Index>(number + 1), trim(part));
    };
    if (!value.starts_with('{')) {
      note_encoding(values_.emplace(key, trim(split(value, ';').front()))->second);
      continue;
    }
    note_encoding(value.substr(0, value.rfind('}')));
    const auto opened_at = number + 1;
    for (bool closed = value.find('}') != std::string::npos; !closed;) {
      if (++number == lines.size()) {
        throw InputError(
            fmt::format("line {}: the '{{' of '{}' is never closed; is the copy complete?", opened_at, key));
      }
      closed = lines[number].find('}') != std::string_view::npos;
      if (!closed && is_comment(lines[number])) continue;
      value.append(" ").append(lines[number]);
      note_encoding(lines[number].substr(0, lines[number].rfind('}')));
    }
    values_.emplace(key, trim(std::string_view(value).substr(1, value.rfind('}') - 1)));
  }
}

std::optional<std::string> EnviHeader::text(const std::string& key) const {
  const auto [first, last] = values_.equal_range(key);
  if (first == last) return std::nullopt;
  for (auto other = first; other != last; ++other) {
    if (lower_case(other->second) == lower_case(first->second)) continue;
    throw InputError(
        fmt::format("'{}' is given twice, as '{:.40}' and as '{:.40}'", key, first->second, other->second));
  }
  return first->second.empty() ? std::nullopt : std::optional(first->second);
}

std::string EnviHeader::required_text(const std::string& key) const {
  const auto value = text(key);
  if (!value) throw InputError(fmt::format("the key '{}' is missing", key));
  return *value;
}

Index EnviHeader::integer(const std::string& key, std::optional<Index> default_value) const {
  if (default_value && !text(key)) return *default_value;
  const auto value = required_text(key);
  const auto number = parse_integer(value);
  if (!number || *number < 0) {
    throw InputError(fmt::format("{} = {:.40} is not a whole number from 0 to 2^53", key, value));
  }
  return *number;
}

std::optional<double> EnviHeader::real(const std::string& key) const {
  const auto value = text(key);
  return value ? std::optional(header_number(key, *value)) : std::nullopt;
}

std::vector<std::string> EnviHeader::list(const std::string& key) const {
  const auto value = text(key).value_or("");
  std::vector<std::string> items;
  for (const auto item : split(value, ',')) items.emplace_back(trim(item));
  if (items.back().empty()) items.pop_back();
  return items;
}

std::vector<double> EnviHeader::reals(const std::string& key) const {
  const auto value = text(key).value_or("");
  // Where semicolons part the numbers, a comma is a decimal mark.
  return numbers_in_list(key, value, value.find(';') != std::string::npos);
}

std::vector<double> EnviHeader::reals(const std::string& key, Index count) const {
  auto numbers = reals(key);
  const auto value = text(key).value_or("");
  if (std::ssize(numbers) <= count || value.find('.') != std::string::npos) return numbers;
  try {
    auto joined = numbers_in_list(key, value, true);
    return std::ssize(joined) == count ? joined : numbers;
  } catch (const InputError&) {
    return numbers;
  }
}

void EnviHeader::require_utf8(const std::string& key, const Path& path) const {
  if (const auto found = not_utf8_.find(key); found != not_utf8_.end())
    tessera::require_utf8(found->second.second, path, found->second.first);
}

const std::map<Index, SampleType>& envi_sample_types() {
  using enum SampleType;
  static const std::map<Index, SampleType> types = {{1, uint8},   {2, int16},   {3, int32},  {4, float32}, {5, float64},
                                                    {12, uint16}, {13, uint32}, {14, int64}, {15, uint64}};
  return types;
}

}  // namespace tessera::io
