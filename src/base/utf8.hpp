#pragma once

#include <string_view>

#include "base/file.hpp"

namespace tessera {

bool is_utf8(std::string_view text);

/// Refuses a field that is not UTF-8, since its meaning would be a guess. Readers call it on the fields that they use,
/// so that a stray byte in a remark costs nothing. Lines count from 1.
void require_utf8(std::string_view field, const Path& path, Index line);

/// The line, from 1, on which `field` starts. It must be a view into `text`.
Index line_of(std::string_view field, std::string_view text);

}  // namespace tessera
