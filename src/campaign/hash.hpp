#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tessera::campaign {

using Hash = std::uint64_t;

Hash hash_of(std::string_view bytes, Hash seed = 0);

/// Sixteen digits.
std::string to_hex(Hash hash);
std::optional<Hash> parse_hex(std::string_view text);

/// The folder, one of 256, in which the files of `hash` go.
std::string shard_of(Hash hash);
inline bool is_shard_name(std::string_view name) {
  return name.size() == 2 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace tessera::campaign
