#include "base/pulse.hpp"

#include <atomic>

#include "base/error.hpp"

namespace tessera {
namespace {

std::atomic<bool> has_progressed = false;
std::atomic<std::thread::id> overdue_thread;

}  // namespace

void note_progress() { has_progressed.store(true, std::memory_order_relaxed); }

bool take_progress() { return has_progressed.exchange(false, std::memory_order_relaxed); }

void set_overdue(std::thread::id thread) { overdue_thread = thread; }

void throw_if_overdue() {
  if (overdue_thread.load() == std::this_thread::get_id())
    throw Error(ExitCode::some_failed, "ran past its time limit");
}

}  // namespace tessera
