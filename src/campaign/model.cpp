#include "campaign/model.hpp"

#include <algorithm>

namespace tessera::campaign {

bool has(const Setting& setting, const std::string& name) {
  return std::ranges::count(setting, name, &Setting::value_type::first) > 0;
}

std::span<std::string> files_in(const Parameter& parameter, Value& value) {
  if (!parameter.takes_file) return {};
  if (auto* texts = std::get_if<std::vector<std::string>>(&value)) return *texts;
  auto* text = std::get_if<std::string>(&value);
  if (text == nullptr || std::ranges::count(parameter.words, *text) > 0) return {};
  return {text, 1};
}

std::string to_text(const Setting& setting) {
  std::string text;
  for (const auto& [name, value] : setting) text += (text.empty() ? "" : ", ") + name + " = " + tessera::to_text(value);
  return text;
}

}  // namespace tessera::campaign
