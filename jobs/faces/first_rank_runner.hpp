#pragma once

#include <nlohmann/json.hpp>

#include "base/job.hpp"
#include "engine/device.hpp"
#include "engine/result.hpp"
#include "faces/training/context.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "team/team.hpp"

namespace tessera::landmarks {

/// Training does not spread over ranks: the first does it all, on its cores or its GPU.
class FirstRankRunner : public Runner {
 public:
  /// What a training has to work with.
  struct Session {
    engine::Result& file;
    Timers& timers;
    Team& alone;
    faces::TrainingContext context;

    [[nodiscard]] ImageStream stream(std::string label, int threads) const {
      return {alone, timers, context.progress, std::move(label), threads, context.memory_bytes / 4};
    }
  };
  using Train = Json (*)(const Task&, Session&);

  FirstRankRunner(Team& team, std::string job, Train train)
      : team_(team), alone_(team.alone()), writer_(team, std::move(job)), train_(train) {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("startup");
      const Index bytes = team_.memory_budget_bytes(task.parameters);
      if (!device_) device_.emplace(team_.placement());
      auto summary = machine_fields(*device_, team_);
      if (!team_.is_first()) return summary;
      Session session{file, timers, alone_, {*device_, progress, task.parameters.get<Index>("seed"), bytes, [this] {
                                               alone_.poll_stop();
                                             }}};
      summary.update(train_(task, session));
      return summary;
    });
  }

 private:
  Team& team_;
  Team alone_;
  std::optional<engine::Device> device_;
  io::ResultWriter writer_;
  Train train_;
};

}  // namespace tessera::landmarks
