#include "base/json.hpp"

#include <nlohmann/json.hpp>

namespace tessera {

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace tessera
