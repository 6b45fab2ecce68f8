#include "campaign/presence.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "campaign/hash.hpp"
#include "campaign/store.hpp"
#include "team/node.hpp"
#include "team/system_files.hpp"

namespace tessera::campaign {
namespace {

/// A heartbeat that misses so many is no longer merely late.
constexpr double max_missed_beats = 3;
/// No two clocks differ by more, even where a time zone is set wrongly.
constexpr double max_skew_seconds = 24 * 3600;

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

double beat_seconds(double timeout_seconds) { return std::min(5.0, timeout_seconds / 6); }

Presence::Presence(const Store& store, double timeout_seconds) : file_(store.workers / id_.name()) {
  create_directories(store.workers);
  touch(file_);
  const std::chrono::duration<double> beat_interval(beat_seconds(timeout_seconds));
  heartbeat_ = std::jthread([this, beat_interval](const std::stop_token& stop) {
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
  withdraw();
}

void Presence::withdraw() const { ::unlink(file_.c_str()); }

const Liveness::Sighting* Liveness::look_at(const WorkerId& worker) const {
  FileStamp beat;
  try {
    beat = fresh_stamp_of(store_.workers / worker.name());
  } catch (const SystemError&) {
    return nullptr;
  }
  const Index now_ns = steady_now_ns();
  auto& sighting = sightings_.try_emplace(worker.name(), Sighting{beat, now_ns}).first->second;
  if (beat == sighting.beat) {
    // A long gap between looks may have been an outage, which held up the worker too.
    sighting.still_seconds +=
        std::min(1e-9 * static_cast<double>(now_ns - sighting.seen_ns), beat_seconds(timeout_seconds_));
  } else {
    if (beat.exists() && sighting.beat.exists()) sighting.alive_after_ns = sighting.seen_ns;
    sighting.still_seconds = 0;
  }
  sighting.beat = beat;
  sighting.seen_ns = now_ns;
  return &sighting;
}

double Liveness::silence_seconds(const Sighting& sighting) const {
  if (!sighting.beat.exists()) return HUGE_VAL;
  return std::max(sighting.still_seconds,
                  1e-9 * static_cast<double>(file_system_now_ns(store_) - sighting.beat.changed_ns));
}

bool Liveness::has_lost_its_job(const WorkerId& worker, const Sighting& sighting) const {
  return silence_seconds(sighting) > max_missed_beats * beat_seconds(timeout_seconds_) && !worker.slurm_job.empty() &&
         job_is_over_(worker.slurm_job);
}

bool Liveness::is_dead(const WorkerId& worker) const {
  if (worker.machine == this_machine()) return has_ended_here(worker);
  const auto* sighting = look_at(worker);
  return sighting != nullptr && (silence_seconds(*sighting) > timeout_seconds_ || has_lost_its_job(worker, *sighting));
}

bool Liveness::is_surely_dead(const WorkerId& worker) const {
  if (worker.machine == this_machine()) return has_ended_here(worker);
  const auto* sighting = look_at(worker);
  if (sighting == nullptr) return false;
  const double silence = silence_seconds(*sighting);
  const bool is_beyond_doubt = sighting->still_seconds > max_missed_beats * beat_seconds(timeout_seconds_) ||
                               (sighting->beat.exists() && silence > max_skew_seconds);
  return (silence > timeout_seconds_ && is_beyond_doubt) || has_lost_its_job(worker, *sighting);
}

bool Liveness::was_alive_after(const WorkerId& worker, Index moment_ns) const {
  if (worker.machine == this_machine()) return !has_ended_here(worker);
  const auto* sighting = look_at(worker);
  return sighting != nullptr && sighting->alive_after_ns > moment_ns;
}

}  // namespace tessera::campaign
