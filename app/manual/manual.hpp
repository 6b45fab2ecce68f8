#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/commands/command.hpp"

// The parts of the manual that come from the commands' tables.
namespace tessera::manual {

/// The text of each generated file of docs/, by its name.
std::map<std::string, std::string> generated_files();

std::string reference(const std::vector<Command>& commands);
std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);

/// "tessera detect IMAGES... -o FILE".
std::string usage_of(const Command& command);
/// Null if the command is not a job.
const Job* job_of(const Command& command);
/// Without those that every job takes.
std::vector<Parameter> own_parameters(const Command& command);
/// "1 to 64", "from 0", or "" for any number.
std::string range_of(const Parameter& parameter);

constexpr auto generated_note = "Written from the parameter tables by `cmake --build build --target manual`.";

}  // namespace tessera::manual
