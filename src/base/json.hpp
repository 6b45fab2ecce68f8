#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace tessera {

/// Keeps its keys in the order given, so that summaries read as they were written.
using Json = nlohmann::ordered_json;

/// One line of valid JSON, even where a file name is not valid UTF-8.
std::string to_text(const Json& json);

}  // namespace tessera
