#include <cstdio>
#include <optional>

#include "app/commands/command.hpp"
#include "team/team.hpp"

int main(int argc, char** argv) {
  using namespace tessera;
  std::optional<Team> world;
  ExitCode code = ExitCode::done;
  try {
    world.emplace(Team::launch());
    world->together([&] {
      code = run_command_line(all_commands(), argc, argv, *world);
      if (std::fflush(stdout) != 0) throw SystemError("cannot write to standard output: " + last_system_error());
    });
  } catch (const std::exception& exception) {
    const auto error = as_error(exception);
    if (!world || world->is_first()) std::fprintf(stderr, "tessera: %s\n", error.what());
    code = error.code();
  }
  return static_cast<int>(code);
}
