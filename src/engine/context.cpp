#include "engine/context.hpp"

#include <algorithm>

#include "engine/reducer.hpp"

namespace tessera::engine {
namespace {

Budget full_budget(Context& context, Index host_bytes, std::optional<Index> gpu_bytes) {
  if (!Device::is_gpu()) return {host_bytes, nullptr};
  return {host_bytes, [&context, gpu_bytes] {
            const Index spare = context.device().spare_bytes();
            return std::min(spare, gpu_bytes.value_or(spare));
          }};
}

}  // namespace

Context::Context(Team& team, Progress::Show show)
    : team_(team),
      alone_(team.alone()),
      progress_(std::move(show)),
      budget_(full_budget(*this, Index{1} << 50, std::nullopt)) {}

Context::~Context() { drop_kept(); }

void Context::drop_kept() {
  // A later one may use an earlier one.
  while (!kept_.empty()) kept_.pop_back();
}

void Context::begin_task(const TaskSettings& settings) {
  if (settings.job != settings_.job || settings.kernels != settings_.kernels) drop_kept();
  settings_ = settings;
  timers_ = std::make_shared<Timers>();
  if (device_) device_->use(settings.kernels);
  budget_ = full_budget(*this, settings.memory_bytes ? *settings.memory_bytes : team_.auto_memory_bytes(),
                        settings.gpu_bytes);
}

Device& Context::device() { return device_ ? *device_ : device_.emplace(team_.placement(), settings_.kernels); }

Reducer& Context::reducer() {
  auto& reducer = reducers_[is_alone_ ? 1 : 0];
  if (!reducer) reducer = std::make_unique<Reducer>(team(), device());
  return *reducer;
}

Workers& Context::workers(int threads) { return workers_.try_emplace(threads, threads).first->second; }

}  // namespace tessera::engine
