#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dpm/model.hpp"

// Models as they travel between the ranks of one run. This is no file format.
namespace tessera::dpm {

std::string to_bytes(std::vector<Model> models);
std::vector<Model> models_in(std::string_view bytes);

}  // namespace tessera::dpm
