#include "tests/support/program.hpp"

#include <csignal>

#include "base/error.hpp"
#include "team/node.hpp"

namespace tessera::test {

Finished Process::wait(double max_seconds) {
  if (!environment("ASAN_OPTIONS").empty()) max_seconds *= 10;
  if (auto finished = wait_for(max_seconds)) return *finished;
  signal(SIGTERM);
  throw SystemError("a process hung, after printing: " + wait_for(3).value_or(Finished{}).err);
}

std::string program() { return this_program().parent_path() / "tessera"; }

Words tessera_command(const Words& arguments, int ranks) {
  const Words launcher = {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--quiet",
                          // After a rank exits with an error, mpirun would wait a second for ranks that have left.
                          "--mca", "odls_base_sigkill_timeout", "0", "-n", std::to_string(ranks)};
  return (ranks > 1 ? launcher : Words{}) + Words{program()} + arguments;
}

Finished tessera(const Words& arguments, int ranks) { return Process(tessera_command(arguments, ranks)).wait(); }

Finished succeed(const Words& arguments, int ranks) {
  auto finished = tessera(arguments, ranks);
  if (finished.code != 0) throw SystemError("tessera exited " + std::to_string(finished.code) + ": " + finished.err);
  return finished;
}

}  // namespace tessera::test
