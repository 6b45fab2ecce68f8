#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera {

struct Finished {
  int code;  ///< 128 + the signal, if one ended the process
  std::string out;
  std::string err;
};

/// A child process whose output is kept. It is asked to end, and waited for, if it still runs when this is destroyed.
class Process {
 public:
  /// The program is looked for on the PATH. `environment` adds to this process's own.
  explicit Process(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void signal(int number) const;
  /// Nothing if it is still running after so long.
  std::optional<Finished> wait_for(double seconds);
  Finished wait();

 private:
  void close_output() const;

  pid_t id_ = 0;
  int out_;
  int err_;
};

/// The file that this process runs.
Path this_program();

}  // namespace tessera
