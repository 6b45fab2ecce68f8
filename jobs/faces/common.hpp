#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/job.hpp"
#include "base/text.hpp"
#include "engine/device.hpp"
#include "faces/training/context.hpp"
#include "io/image_sets/image_stream.hpp"
#include "io/images/image_file.hpp"
#include "io/result/result_file.hpp"
#include "jobs/model_path.hpp"
#include "jobs/one_match.hpp"
#include "team/team.hpp"

namespace tessera::landmarks {

/// Empty if the parameter is unset.
inline Path file_in(const Task& task, const std::string& parameter) {
  return task.parameters.find<std::string>(parameter).value_or("");
}

inline Path model_file(const Task& task) { return one_match(model_path(task), "--model"); }

inline Json machine_fields(const engine::Device& device) {
  return {{"backend", engine::Device::backend()}, {"device", device.name()}, {"reduce", "mpi"}};
}

/// Decodes images that are then made grey, in at most `bytes`.
inline io::ImageStream grey_stream(Team& team, Timers& timers, Progress& progress, std::string label, int threads,
                                   Index bytes) {
  const auto bytes_held = [bytes](const ImageLayout& layout) {
    const Index needed = 2 * layout.bytes();
    if (needed <= bytes) return needed;
    throw InputError(fmt::format("{} pixels need {} to be decoded, but --memory leaves {}", io::to_text(layout.size),
                                 format_bytes(static_cast<double>(needed)), format_bytes(static_cast<double>(bytes))));
  };
  return {team, timers, progress, std::move(label), threads, bytes, bytes_held};
}

/// Training does not spread over ranks: the first does it all, on its cores or its GPU.
class FirstRankRunner : public Runner {
 public:
  /// What a training has to work with.
  struct Means {
    io::ResultFile& file;
    Timers& timers;
    Team& alone;
    faces::TrainingContext context;

    [[nodiscard]] io::ImageStream stream(std::string label, int threads) const {
      return grey_stream(alone, timers, context.progress, std::move(label), threads, context.memory_bytes / 4);
    }
  };
  using Train = Json (*)(const Task&, Means&);

  FirstRankRunner(Team& team, std::string job, Train train)
      : team_(team), alone_(team.placement()), writer_(team, std::move(job)), train_(train) {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](io::ResultFile& file, Timers& timers) {
      timers.begin_stage("startup");
      const Index bytes = team_.memory_budget_bytes(task.parameters);
      if (!device_) device_.emplace(team_.placement());
      auto summary = machine_fields(*device_);
      if (!team_.is_first()) return summary;
      Means means{file, timers, alone_, {*device_, progress, task.parameters.get<Index>("seed"), bytes, [this] {
                                           alone_.checkpoint();
                                         }}};
      summary.update(train_(task, means));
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
