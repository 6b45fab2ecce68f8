#include "tests/support/program.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/timers.hpp"

namespace tessera::test {
namespace {

std::string text_in(int descriptor) {
  std::string text(::lseek(descriptor, 0, SEEK_END), '\0');
  require(::pread(descriptor, text.data(), text.size(), 0) == std::ssize(text), "cannot read a child's output");
  return text;
}

}  // namespace

Process::Process(const Words& command)
    : out_(::memfd_create("out", MFD_CLOEXEC)), err_(::memfd_create("err", MFD_CLOEXEC)) {
  std::vector<char*> arguments;
  for (const auto& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
  const int status = ::posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) throw SystemError("cannot start " + command.front());
}

Process::~Process() {
  if (id_ != 0) {
    // A launcher needs the chance to end its ranks.
    signal(SIGTERM);
    std::this_thread::sleep_for(std::chrono::seconds(3));
    signal(SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }
  ::close(out_);
  ::close(err_);
}

void Process::signal(int number) const {
  if (id_ != 0) ::kill(id_, number);
}

Finished Process::wait(double most_seconds) {
  int status = 0;
  for (const Stopwatch waiting; ::waitpid(id_, &status, WNOHANG) == 0;) {
    if (waiting.seconds() > most_seconds) throw SystemError("a process hung, after printing: " + text_in(err_));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text_in(out_), text_in(err_)};
}

std::string program() { return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "tessera"; }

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
