#pragma once

#include "base/file.hpp"
#include "emulate/mcu/target.hpp"

namespace tessera::io {

/// A microcontroller's TOML file, which must give every key.
mcu::Target read_target(const Path& path);

}  // namespace tessera::io
