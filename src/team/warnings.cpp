#include "team/warnings.hpp"

#include <utility>

namespace tessera {
namespace {

std::set<std::string> team_warnings;

}  // namespace

void add_team_warning(std::string warning) { team_warnings.insert(std::move(warning)); }

std::set<std::string> take_team_warnings() { return std::exchange(team_warnings, {}); }

}  // namespace tessera
