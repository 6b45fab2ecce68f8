#pragma once

#include <string>
#include <vector>

#include "app/commands/command.hpp"

// What `--help` prints, and the pieces of it that the reference and the man page share.
namespace tessera {

/// "tessera detect IMAGES... -o FILE".
std::string usage_of(const Command& command);

/// A whole command line, or "" for a job that has none.
std::string example_of(const Command& command);

/// A command's flags. The last two lists are the same for all commands that have them.
struct FlagGroups {
  explicit FlagGroups(const Command& command);

  std::vector<Parameter> own;
  std::vector<Parameter> of_a_cube;  ///< how to read it, and which part to use
  std::vector<Parameter> of_every_job;
};

/// The commands by subject.
std::string program_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);

}  // namespace tessera
