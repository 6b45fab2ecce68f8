#pragma once

#include <pugixml.hpp>
#include <string_view>

#include "base/file.hpp"

namespace tessera::io {

/// Errors name the line, but not the file.
pugi::xml_document parse_xml(std::string_view text, pugi::xml_encoding encoding = pugi::encoding_auto);

pugi::xml_document read_xml(const Path& path, Index max_bytes, pugi::xml_encoding encoding = pugi::encoding_auto);

/// As `require_utf8`, for the text or an attribute of a `node` that `read_xml` gave for `path`.
void require_utf8_in(std::string_view field, pugi::xml_node node, const Path& path);

}  // namespace tessera::io
