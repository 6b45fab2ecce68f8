#pragma once

#include <set>
#include <string>

// Warnings about the team and its machines, which concern any job alike. For the main thread.

namespace tessera {

/// The summary of the task in progress will carry it, once.
void add_team_warning(std::string warning);

std::set<std::string> take_team_warnings();

}  // namespace tessera
