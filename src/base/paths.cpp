#include "base/paths.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tessera {

std::string extension_of(const Path& path) { return lower_case(path.extension().native()); }

bool has_extension(const Path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, extension_of(path)) > 0;
}

bool has_wildcards(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

std::string first_bytes(const Path& path, Index count) {
  const auto file = File::open_input(path);
  std::string start(std::min(file.size(), count), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  return start;
}

}  // namespace tessera
