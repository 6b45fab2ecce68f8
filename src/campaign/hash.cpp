#include "campaign/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <charconv>

namespace tessera::campaign {

Hash hash_of(std::string_view bytes, Hash seed) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed); }

std::string to_hex(Hash hash) { return fmt::format("{:016x}", hash); }

std::optional<Hash> parse_hex(std::string_view text) {
  Hash hash = 0;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), hash, 16).ptr;
  return text.size() == 16 && end == text.data() + text.size() ? std::optional(hash) : std::nullopt;
}

std::string shard_of(Hash hash) { return fmt::format("{:02x}", hash >> 56); }

}  // namespace tessera::campaign
