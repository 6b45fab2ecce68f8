#pragma once

#include <string>
#include <vector>

#include "base/parameters.hpp"

// `--set`, which overrides keys of the file that describes an emulated machine.
namespace tessera {

inline Parameter set_parameter(const std::string& file, const std::string& example) {
  return {.name = "set",
          .kind = Parameter::Kind::texts,
          .help = "KEY=VALUE in place of the " + file + " file's own, such as " + example};
}

inline std::vector<std::string> settings_of(const Parameters& parameters) {
  return parameters.find<std::vector<std::string>>("set").value_or(std::vector<std::string>{});
}

}  // namespace tessera
