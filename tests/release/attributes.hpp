#pragma once

#include <string>
#include <vector>

// What the tests need of a result's root attributes, and the program does not.
namespace tessera::test {

std::vector<std::string> attribute_names(const std::string& result);

void set_format_version(const std::string& result, int version);

}  // namespace tessera::test
