#pragma once

#include <string>
#include <vector>

#include "base/process.hpp"

namespace tessera::test {

using Words = std::vector<std::string>;

inline Words operator+(Words some, const Words& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

using tessera::Finished;

class Process : public tessera::Process {
 public:
  using tessera::Process::Process;
  /// A process that outlasts the limit has hung: it is killed, and the test fails.
  Finished wait(double max_seconds = 240);
};

/// The `tessera` beside the test program.
std::string program();

/// The command line that runs `tessera`, under `mpirun` if there are several ranks.
Words tessera_command(const Words& arguments, int ranks = 1);
Finished tessera(const Words& arguments, int ranks = 1);

/// As `tessera`, and throws unless it succeeds.
Finished succeed(const Words& arguments, int ranks = 1);

}  // namespace tessera::test
