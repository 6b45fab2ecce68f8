#pragma once

#include "base/file.hpp"
#include "base/toml_node.hpp"

namespace tessera::io {

/// `name` stands for the text in messages.
TomlNode parse_toml(std::string_view text, const std::string& name);
TomlNode read_toml(const Path& path);

/// Gives a key of the table a value, from "KEY=VALUE" as `--set` takes it. Dots lead into tables. The value is TOML, or
/// else a word.
void set_key(TomlNode& table, std::string_view setting);

}  // namespace tessera::io
