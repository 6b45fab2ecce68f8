#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "app/commands/call.hpp"
#include "base/arrays.hpp"
#include "engine/context.hpp"

// Jobs and commands, run for a caller on another thread. Nothing here touches Python.
namespace tessera::python {

/// What the waiting caller and the running work know of each other.
class Monitor {
 public:
  struct Message {
    std::string level;  ///< "note", "warning", "error", or "stuck" if the work will never return
    std::string text;
  };

  void show(const Progress::State* state);
  void tell(std::string level, std::string text);
  [[nodiscard]] std::optional<Progress::State> progress() const;
  std::vector<Message> take_messages();

  const StopFlag stop{};

 private:
  mutable std::mutex mutex_;
  std::optional<Progress::State> progress_;
  std::vector<Message> messages_;
};

/// A team and a context, which keeps the models and buffers of its last job. One thread makes, uses and destroys it.
class Session {
 public:
  /// Collective, if there is a `communicator`, which is as `MPI_Comm_c2f` gives it.
  Session(std::shared_ptr<Monitor> monitor, std::optional<int> communicator);

  /// The result, unless there is an output file, and its summary. Both are the first rank's.
  std::pair<std::shared_ptr<ArraySet>, std::string> run(const Job& job, const Invocation& invocation,
                                                        bool keeps_maps_on_gpu);
  /// The fields of `--json`, and the text that the command would print without it. `program` is the `tessera` command.
  std::pair<std::string, std::string> call(const Command& command, const Invocation& invocation, const Path& program);
  /// Says whether the next task's frames follow those of the last.
  void continue_video(bool continues);

 private:
  std::shared_ptr<Monitor> monitor_;
  Team team_;
  engine::Context context_;
};

}  // namespace tessera::python
