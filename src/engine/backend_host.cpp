#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/timers.hpp"
#include "engine/backend.hpp"
#include "engine/gpu_arrays.hpp"
#include "engine/gpu_share.hpp"
#include "engine/uploader.hpp"

namespace tessera::engine::detail {

std::vector<std::string> visible_gpus() { return {}; }

Card choose_card(const Placement& /*placement*/) { return {.name = "CPU", .identity = ""}; }

bool pin(void* /*data*/, Index /*bytes*/) { return true; }
void unpin(void* /*data*/) {}

struct StreamClock::State {
  Stopwatch running;
  double seconds = 0;
};

StreamClock::StreamClock(void* /*stream*/) : state_(std::make_unique<State>()) {}
StreamClock::~StreamClock() = default;
void StreamClock::start() { state_->running = {}; }
void StreamClock::stop() { state_->seconds += state_->running.seconds(); }
double StreamClock::take_seconds() { return std::exchange(state_->seconds, 0); }

}  // namespace tessera::engine::detail

namespace tessera::engine {

int current_card() { throw InputError("this is the CPU build, which takes and gives no arrays on a GPU"); }
std::shared_ptr<std::byte[]> allocate_on_card(int /*card*/, Index /*bytes*/) { return nullptr; }
void copy_rows(void* /*to*/, Index /*to_pitch*/, const void* /*from*/, Index /*from_pitch*/, Index /*bytes*/,
               Index /*rows*/) {
  current_card();
}

Uploader::Uploader() = default;
void Uploader::upload(void* on_device, const void* pinned, Index bytes) const { std::memcpy(on_device, pinned, bytes); }

}  // namespace tessera::engine
