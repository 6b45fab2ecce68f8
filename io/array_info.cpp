#include "io/array_info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"

namespace tessera::io {

double ArrayInfo::size() const {
  double size = 1;
  for (const Index extent : shape) size *= static_cast<double>(extent);
  return size;
}

std::string ArrayInfo::describe() const {
  return fmt::format("{} ({}{}{})", name, fmt::join(shape, " x "), shape.empty() ? "" : " ", type_name);
}

std::string describe(const std::vector<ArrayInfo>& arrays) {
  constexpr std::size_t max_listed = 30;
  std::vector<std::string> texts;
  for (const auto& array : arrays) texts.push_back(array.describe());
  if (texts.size() > max_listed) {
    texts.resize(max_listed);
    texts.push_back(fmt::format("and {} more", arrays.size() - max_listed));
  }
  return texts.empty() ? "no arrays" : fmt::format("{}", fmt::join(texts, ", "));
}

ArrayInfo choose_array(const std::vector<ArrayInfo>& all, const std::vector<ArrayInfo>& candidates,
                       const std::string& named, const std::string& role, const std::string& remedy) {
  if (named.empty()) {
    if (candidates.size() == 1) return candidates.front();
    if (candidates.empty()) throw InputError(fmt::format("no array could be {}; it holds {}", role, describe(all)));
    throw InputError(fmt::format("several arrays could be {}: {}; {}", role, describe(candidates), remedy));
  }
  // The end of a long path will do, if it is the end of no other.
  const auto ends_so = [&](const ArrayInfo& array) { return array.name.ends_with("/" + named); };
  const bool is_short_for_one = std::ranges::count_if(candidates, ends_so) == 1;
  const auto has_name = [&](const ArrayInfo& array) {
    return array.name == named || array.name == "/" + named || (is_short_for_one && ends_so(array));
  };
  if (const auto found = std::ranges::find_if(candidates, has_name); found != candidates.end()) return *found;
  if (const auto found = std::ranges::find_if(all, has_name); found != all.end()) {
    throw InputError(fmt::format("{} cannot be {}", found->describe(), role));
  }
  throw InputError(fmt::format("has no array named '{}'; it holds {}", named, describe(all)));
}

}  // namespace tessera::io
