#include "io/targets/target_file.hpp"

#include <bit>

#include "io/toml/node.hpp"

namespace tessera::io {
namespace {

constexpr Index kibibyte = 1024;
constexpr Index max_kib = 64 * kibibyte;
constexpr Index max_cache_bytes = 64 * kibibyte;

double positive(const TomlNode& node) { return node.real(1e-9, 1e9); }

}  // namespace

mcu::Target read_target(const Path& path, const std::vector<std::string>& settings) {
  auto root = read_toml(path);
  for (const auto& setting : settings) set_key(root, setting);
  root.allow_only({"clock_mhz", "ram_kib", "refill_cycles", "flash", "power"});
  const auto& flash = root.at("flash");
  flash.allow_only({"size_kib", "wait_states", "word_bytes", "instruction_cache_bytes", "data_cache_bytes"});
  const auto& power = root.at("power");
  power.allow_only({"battery_mah", "awake_ma", "asleep_ma"});
  const Index word_bytes = flash.at("word_bytes").count(4, 64);
  if (!std::has_single_bit(static_cast<unsigned>(word_bytes))) flash.at("word_bytes").refuse("must be a power of two");
  return {.clock_hz = 1e6 * positive(root.at("clock_mhz")),
          .ram_bytes = kibibyte * root.at("ram_kib").count(4, max_kib),
          .flash_bytes = kibibyte * flash.at("size_kib").count(8, max_kib),
          .refill_cycles = root.at("refill_cycles").count(1, 3),
          .flash_wait_states = flash.at("wait_states").count(0, 31),
          .flash_word_bytes = word_bytes,
          .instruction_cache_bytes = flash.at("instruction_cache_bytes").count(0, max_cache_bytes),
          .data_cache_bytes = flash.at("data_cache_bytes").count(0, max_cache_bytes),
          .battery_mah = positive(power.at("battery_mah")),
          .awake_ma = positive(power.at("awake_ma")),
          .asleep_ma = positive(power.at("asleep_ma"))};
}

}  // namespace tessera::io
