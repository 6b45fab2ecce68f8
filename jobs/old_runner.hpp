#pragma once

// OLD: serves the jobs that are not yet declarations.

#include "base/job.hpp"
#include "engine/context.hpp"
#include "engine/result.hpp"
#include "io/result/result_file.hpp"

namespace tessera::io {

class ResultWriter {
 public:
  ResultWriter(Team& team, std::string job) : team_(team), job_(std::move(job)) {}

  template <class Fill>
  std::shared_future<Outcome> write(const Task& task, const Fill& fill) {
    const auto timers = std::make_shared<Timers>();
    return writer_.write({team_, job_, nullptr, task, [&] { return result_file(team_, task); }, timers},
                         [&](engine::Result& result) -> Json { return fill(result, *timers); });
  }

 private:
  Team& team_;
  std::string job_;
  engine::ResultWriter writer_;
};

}  // namespace tessera::io
