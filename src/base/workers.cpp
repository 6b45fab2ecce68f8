#include "base/workers.hpp"

#include <utility>

namespace tessera {

Workers::Workers(int threads) {
  for (int thread = 0; thread < threads; ++thread) threads_.emplace_back([this] { serve(); });
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (auto& thread : threads_) thread.join();
}

std::shared_future<void> Workers::post(std::function<void()> job) {
  // A future keeps its task alive, so the job lets go of what it captured as soon as it has run.
  std::packaged_task<void()> task([job = std::move(job)]() mutable { std::exchange(job, nullptr)(); });
  auto done = task.get_future().share();
  if (threads_.empty()) {
    task();
    return done;
  }
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(task));
  }
  wake_.notify_one();
  return done;
}

void Workers::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return closing_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto task = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace tessera
