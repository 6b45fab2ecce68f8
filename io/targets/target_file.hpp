#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "emulate/mcu/target.hpp"

namespace tessera::io {

/// A microcontroller's TOML file, which must give every key. Each of `settings`, as "KEY=VALUE", overrides one.
mcu::Target read_target(const Path& path, const std::vector<std::string>& settings = {});

}  // namespace tessera::io
