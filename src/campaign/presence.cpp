#include "campaign/presence.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <fstream>

#include "base/text.hpp"
#include "campaign/hash.hpp"
#include "team/node.hpp"
#include "team/system_files.hpp"

namespace tessera::campaign {
namespace {

constexpr std::chrono::seconds beat_interval(5);
constexpr double silence_before_asking_slurm_seconds = 15;
/// Long enough for a busy file server, and for clocks that differ a little.
constexpr double silence_of_the_dead_seconds = 180;

std::string first_line_of(const Path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

const std::string& this_machine() {
  static const auto machine = [] {
    std::error_code ignored;
    const auto pids = std::filesystem::read_symlink("/proc/self/ns/pid", ignored);
    return to_hex(hash_of(host_name() + first_line_of("/proc/sys/kernel/random/boot_id") + pids.native()));
  }();
  return machine;
}

std::optional<ProcessState> state_of(Index process) {
  return parse_process_state(first_line_of(fmt::format("/proc/{}/stat", process)));
}

bool has_ended_here(const WorkerId& worker) {
  if (const auto state = state_of(worker.process)) return state->ended || state->started != worker.started;
  // A site may hide other users' processes from /proc.
  return ::kill(static_cast<pid_t>(worker.process), 0) != 0 && errno == ESRCH;
}

Index last_beat_ns(const Store& store, const WorkerId& worker) {
  const auto file = store.workers / worker.name();
  // NFS answers stat from a cache for up to a minute, but asks the server on open.
  if (const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC); descriptor >= 0) ::close(descriptor);
  return stamp_of(file).changed_ns;
}

}  // namespace

WorkerId WorkerId::of_this_process() {
  return {.owner = unique_owner(),
          .process = ::getpid(),
          .started = state_of(::getpid()).value_or(ProcessState{}).started,
          .machine = this_machine(),
          .slurm_job = environment("SLURM_JOB_ID"),
          .host = host_name()};
}

std::optional<WorkerId> WorkerId::parse(const std::string& name) {
  const auto fields = split(name, ',');
  if (fields.size() != 6 || !parse_hex(fields[0]) || parse_integer(fields[1]).value_or(0) <= 0) return std::nullopt;
  return WorkerId{std::string(fields[0]), *parse_integer(fields[1]), parse_integer(fields[2]).value_or(0),
                  std::string(fields[3]), std::string(fields[4]),    std::string(fields[5])};
}

std::string WorkerId::name() const {
  return fmt::format("{},{},{},{},{},{}", owner, process, started, machine, slurm_job, host);
}

Presence::Presence(const Store& store) : file_(store.workers / id_.name()) {
  create_directories(store.workers);
  touch(file_);
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!std::condition_variable_any().wait_for(lock, stop, beat_interval, [&] { return stop.stop_requested(); })) {
      try {
        touch(file_);
      } catch (const std::exception&) {
        // The work itself will meet the same failure, and report it.
      }
    }
  });
}

Presence::~Presence() {
  heartbeat_ = {};
  ::unlink(file_.c_str());
}

bool Liveness::is_dead(const WorkerId& worker) const {
  if (worker.machine == this_machine()) return has_ended_here(worker);
  const double silence = 1e-9 * static_cast<double>(now_ns() - last_beat_ns(store_, worker));
  if (silence > silence_of_the_dead_seconds) return true;
  return silence > silence_before_asking_slurm_seconds && !worker.slurm_job.empty() && job_is_over_(worker.slurm_job);
}

bool Liveness::was_alive_after(const WorkerId& worker, Index moment_ns) const {
  return worker.machine == this_machine() ? !has_ended_here(worker) : last_beat_ns(store_, worker) > moment_ns;
}

Index now_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

}  // namespace tessera::campaign
