#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "emulate/ipu/core.hpp"

namespace tessera::io {

constexpr Index max_hamming_units = 32;
constexpr double min_clock_mhz = 1e-3;
constexpr double max_clock_mhz = 1e6;

/// What takes the place of a core file's own values.
struct CoreOverrides {
  std::optional<Index> accelerators{};
  std::optional<Index> hamming_units{};
  std::optional<double> clock_mhz{};
  std::vector<std::string> settings{};  ///< each "KEY=VALUE"
};

ipu::Core read_core(const Path& path, const CoreOverrides& overrides = {});

}  // namespace tessera::io
