#include <cstdio>
#include <optional>

#include "app/commands/command.hpp"
#include "app/process.hpp"
#include "team/launcher.hpp"
#include "team/team.hpp"

int main(int argc, char** argv) {
  using namespace tessera;
  prepare_process();
  std::optional<Team> world;
  try {
    return static_cast<int>(run_command_line(all_commands(), argc, argv, world));
  } catch (const std::exception& exception) {
    const auto error = as_error(exception);
    const bool is_joined = world && world->size() > 1;
    // Without MPI nothing holds a rank back, and its exit code would have the first killed before it has spoken.
    if (!is_joined && launched_rank() > 0) return 0;
    if (!is_joined || world->is_first()) std::fprintf(stderr, "tessera: %s\n", error.what());
    return static_cast<int>(error.code());
  }
}
