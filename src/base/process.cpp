#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/timers.hpp"

namespace tessera {
namespace {

std::string text_in(int descriptor) {
  std::string text(std::max<off_t>(0, ::lseek(descriptor, 0, SEEK_END)), '\0');
  text.resize(std::max<ssize_t>(0, ::pread(descriptor, text.data(), text.size(), 0)));
  return text;
}

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    if (!added.contains(text.substr(0, text.find('=')))) variables.push_back(text);
  }
  for (const auto& [name, value] : added) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment)
    : out_(::memfd_create("out", MFD_CLOEXEC)), err_(::memfd_create("err", MFD_CLOEXEC)) {
  const auto variables = environment_with(environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
  const int failure = ::posix_spawnp(&id_, command.front().c_str(), &actions, nullptr, null_terminated(command).data(),
                                     null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure == 0) return;
  close_output();
  if (failure == ENOENT) throw InputError(fmt::format("there is no {} on the PATH", command.front()));
  throw SystemError(fmt::format("cannot start {}: {}", command.front(), std::generic_category().message(failure)));
}

Process::~Process() {
  // A launcher needs the chance to end its ranks.
  signal(SIGTERM);
  if (id_ != 0 && !wait_for(3)) {
    signal(SIGKILL);
    wait();
  }
  close_output();
}

void Process::close_output() const {
  ::close(out_);
  ::close(err_);
}

void Process::signal(int number) const {
  if (id_ != 0) ::kill(id_, number);
}

std::optional<Finished> Process::wait_for(double seconds) {
  int status = 0;
  for (const Stopwatch waiting; ::waitpid(id_, &status, WNOHANG) == 0;) {
    if (waiting.seconds() > seconds) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  id_ = 0;
  return Finished{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text_in(out_), text_in(err_)};
}

Finished Process::wait() { return *wait_for(HUGE_VAL); }

Path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace tessera
