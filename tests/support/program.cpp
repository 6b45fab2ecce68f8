#include "tests/support/program.hpp"

#include <csignal>

#include "base/error.hpp"
#include "team/launcher.hpp"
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
  if (ranks == 1) return Words{program()} + arguments;
  // After a rank exits with an error, Open MPI would wait a second for ranks that have left.
  Words launcher = {"env", "OMPI_MCA_odls_base_sigkill_timeout=0"};
  for (const auto& [name, value] : permissive_mpirun_variables()) launcher.push_back(name + "=" + value);
  return launcher + Words{"mpirun", "--bind-to", "none", "-n", std::to_string(ranks), program()} + arguments;
}

Finished tessera(const Words& arguments, int ranks) { return Process(tessera_command(arguments, ranks)).wait(); }

Finished succeed(const Words& arguments, int ranks) {
  auto finished = tessera(arguments, ranks);
  if (finished.code != 0) throw SystemError("tessera exited " + std::to_string(finished.code) + ": " + finished.err);
  return finished;
}

}  // namespace tessera::test
