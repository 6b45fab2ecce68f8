#include "io/xml/document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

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

}  // namespace tessera::io
