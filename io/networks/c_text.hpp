#pragma once

#include <fmt/format.h>

#include <cctype>
#include <string>
#include <vector>

// Values as C source.
namespace tessera::io {

/// All but letters and digits are escaped, so that no name can end its string or form a trigraph.
inline std::string c_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char byte : text) {
    quoted += std::isalnum(byte) != 0 || byte == '_' || byte == ' ' ? std::string(1, static_cast<char>(byte))
                                                                    : fmt::format("\\{:03o}", byte);
  }
  return quoted + "\"";
}

/// Nine digits give back the same float.
inline std::string c_float(float value) { return fmt::format("{:.8e}f", value); }

/// `declaration` has the type and the name.
inline std::string c_array(const std::string& declaration, const std::vector<float>& values) {
  auto text = fmt::format("{}[{}] = {{", declaration, values.size());
  for (std::size_t i = 0; i < values.size(); ++i) text += (i % 6 == 0 ? "\n  " : " ") + c_float(values[i]) + ",";
  return text + "\n};\n";
}

}  // namespace tessera::io
