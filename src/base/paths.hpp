#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/file.hpp"

// What kind of thing a path names.
namespace tessera {

/// With its dot, in lower case.
std::string extension_of(const Path& path);

/// `extensions` have their dots, and are in lower case.
bool has_extension(const Path& path, std::initializer_list<std::string_view> extensions);

bool has_wildcards(std::string_view pattern);

/// The start of a file that the user named; all of it if it is shorter.
std::string first_bytes(const Path& path, Index count);

}  // namespace tessera
