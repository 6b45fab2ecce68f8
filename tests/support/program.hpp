#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::test {

using Words = std::vector<std::string>;

inline Words operator+(Words some, const Words& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

struct Finished {
  int code;  ///< 128 + the signal, if one ended the process
  std::string out;
  std::string err;
};

/// A child process, which is killed if it is still running when this is destroyed.
class Process {
 public:
  explicit Process(const Words& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void signal(int number) const;
  /// A process that outlasts the limit has hung: it is killed, and the test fails.
  Finished wait(double most_seconds = 240);

 private:
  pid_t id_ = 0;
  int out_;
  int err_;
};

/// The `tessera` beside the test program.
std::string program();

/// The command line that runs `tessera`, under `mpirun` if there are several ranks.
Words tessera_command(const Words& arguments, int ranks = 1);
Finished tessera(const Words& arguments, int ranks = 1);

/// As `tessera`, and throws unless it succeeds.
Finished succeed(const Words& arguments, int ranks = 1);

}  // namespace tessera::test
