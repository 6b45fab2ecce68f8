#pragma once

#include <string>

#include "app/commands/command.hpp"

namespace tessera::python {

const Job& job_named(const std::string& name);
/// One that can be called as a function.
const Command& command_named(const std::string& name);

/// JSON, from which the build writes the package's functions: every job with its options and schema, every command
/// that can be called, and the options that say how to read a cube.
std::string describe_tables();

}  // namespace tessera::python
