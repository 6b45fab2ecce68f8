#include "io/array_file.hpp"

#include <algorithm>
#include <sstream>

#include "base/text.hpp"

namespace tessera::io {
namespace {

std::vector<double> numbers_spelt_in(const std::vector<std::string>& texts) {
  std::vector<double> numbers;
  for (auto text : texts) {
    std::ranges::replace_if(
        text, [](char letter) { return std::string_view("{}[](),;").find(letter) != std::string_view::npos; }, ' ');
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      const auto number = parse_real(word);
      if (!number) return {};
      numbers.push_back(*number);
    }
  }
  return numbers;
}

}  // namespace

const ArrayInfo* ArrayFile::find(const std::string& name) const {
  const auto found = std::ranges::find(arrays, name, &ArrayInfo::name);
  return found == arrays.end() ? nullptr : &*found;
}

const ArrayInfo* ArrayFile::find_from(const std::string& object, const std::string& name) const {
  if (name.empty()) return nullptr;
  for (auto group = group_of(object);; group = group_of(group)) {
    if (const auto* found = find((Path(group) / name).lexically_normal())) return found;
    if (group == "/") return nullptr;
  }
}

std::vector<double> ArrayFile::read_values(const ArrayInfo& array) const {
  std::vector<double> values(static_cast<std::size_t>(array.size()));
  if (values.empty()) return values;
  read_box(array.name, std::vector<Index>(array.shape.size()), array.shape, SampleType::float64, values.data());
  const auto own = attributes(array.name);
  const auto gain = numbers_in(own, {"scale_factor"});
  const auto offset = numbers_in(own, {"add_offset"});
  for (double& value : values) value = value * (gain.empty() ? 1 : gain[0]) + (offset.empty() ? 0 : offset[0]);
  return values;
}

std::string group_of(const std::string& object) {
  return object.substr(0, std::max<std::size_t>(1, object.rfind('/')));
}

std::string leaf_of(const std::string& object) { return object.substr(object.rfind('/') + 1); }

std::vector<double> numbers_in(const Attributes& attributes, std::initializer_list<std::string> names) {
  for (const auto& name : names) {
    const auto found = attributes.find(name);
    if (found == attributes.end()) continue;
    const auto& attribute = found->second;
    auto numbers = attribute.numbers.empty() ? numbers_spelt_in(attribute.texts) : attribute.numbers;
    if (!numbers.empty()) return numbers;
  }
  return {};
}

std::string text_in(const Attributes& attributes, std::initializer_list<std::string> names) {
  for (const auto& name : names) {
    const auto found = attributes.find(name);
    if (found != attributes.end() && !found->second.texts.empty())
      return std::string(trim(found->second.texts.front()));
  }
  return "";
}

}  // namespace tessera::io
