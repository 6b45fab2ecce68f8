#include "io/xml/document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/utf8.hpp"

namespace tessera::io {

pugi::xml_document parse_xml(std::string_view text, pugi::xml_encoding encoding) {
  pugi::xml_document document;
  const auto parsed = document.load_buffer(text.data(), text.size(), pugi::parse_default, encoding);
  if (parsed) return document;
  const auto line = 1 + std::ranges::count(text.substr(0, parsed.offset), '\n');
  throw InputError(fmt::format("line {}: is not valid XML: {}", line, parsed.description()));
}

pugi::xml_document read_xml(const Path& path, Index max_bytes, pugi::xml_encoding encoding) {
  const auto text = read_text(path, max_bytes);
  return with_prefix(path, [&] { return parse_xml(text, encoding); });
}

void require_utf8_in(std::string_view field, pugi::xml_node node, const Path& path) {
  if (is_utf8(field)) return;
  const auto text = read_text(path, File::open_input(path).size());
  const auto offset = std::clamp<Index>(node.offset_debug(), 0, std::ssize(text));
  require_utf8(field, path, line_of(std::string_view(text).substr(offset), text));
}

}  // namespace tessera::io
