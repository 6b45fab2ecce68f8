#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/commands/command.hpp"

// The parts of the manual that come from the commands' tables.
namespace tessera::manual {

/// The text of each generated file of docs/, by its name.
std::map<std::string, std::string> generated_files();

/// Null if the command is not a job.
const Job* job_of(const Command& command);

}  // namespace tessera::manual
