#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "jobs/mcu/bench.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/fall_summary.hpp"
#include "jobs/neural/fall_tables.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/settings.hpp"
#include "jobs/summary_fields.hpp"
#include "team/stop_poll.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

std::vector<Parameter> mcu_parameters() {
  using enum Parameter::Kind;
  return with_common_parameters(with_recording_parameters(
      with_event_parameters({{.name = "model", .kind = text, .help = "What falls-train wrote", .takes_file = true},
                             {.name = "target",
                              .kind = text,
                              .help = "The board's file, such as configs/mcu/sensortile.toml",
                              .takes_file = true},
                             {.name = "firmware",
                              .kind = word,
                              .default_value = "tuned",
                              .help = "The thesis's firmware, or our fastest",
                              .words = {"plain", "tuned"}},
                             {.name = "units",
                              .kind = integer,
                              .help = "With no model: units of each LSTM cell. Default: 32",
                              .min = 1,
                              .max = nn::max_units},
                             {.name = "layers",
                              .kind = integer,
                              .help = "With no model: LSTM cells. Default: 2",
                              .min = 1,
                              .max = nn::max_layers},
                             {.name = "window",
                              .kind = integer,
                              .help = "With no model: samples in a window. Default: 100",
                              .min = 1,
                              .max = nn::max_window},
                             set_parameter("target", "flash.wait_states=2")})));
}

class McuRunner : public Runner {
 public:
  explicit McuRunner(Team& team) : team_(team), writer_(team, "mcu") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("startup");
      Bench bench(task);
      timers.begin_stage("emulate");
      auto summary =
          task.inputs.empty() ? Json{{"warnings", Json::array()}} : examine(task, bench, file, timers, progress);
      summary.update(bench.record(file, team_));
      warn_of_frame(bench.frame(), summary);
      summary["firmware"] = task.parameters.get<std::string>("firmware");
      summary.update(machine_fields("emulator", team_));
      return summary;
    });
  }

 private:
  Json examine(const Task& task, Bench& bench, engine::Result& file, Timers& timers, Progress& progress) {
    RecordingReader reader(io::find_recordings(task.inputs), task.parameters, 1,
                           team_.memory_budget_bytes(task.parameters), timers);
    FallTables tables(file);
    for (StopPoll stop_poll(team_); const auto& numbers : deal_recordings(reader.sources(), 0, team_)) {
      stop_poll.poll();
      const auto recordings = reader.read(numbers);
      const Timers::Busy busy(timers, Activity::compute);
      for (std::size_t i = 0; i < numbers.size(); ++i)
        tables.add(numbers[i], bench.examine(recordings[i], progress, team_.stop()));
    }
    auto summary = reader.record(file, team_);
    summary.update(tables.totals(team_));
    return summary;
  }

  Team& team_;
  io::ResultWriter writer_;
};

std::string describe(const Json& summary) {
  const auto& estimates = summary.at("thesis_estimates");
  auto text = summary.contains("events") ? describe_events(summary) : "";
  text += fmt::format("The {} firmware takes {:.0f} cycles or {:.4f} s a window (the thesis estimates {:.3f} s)\n",
                      summary.at("firmware").get<std::string>(), figure_of(summary, "cycles_per_window"),
                      figure_of(summary, "seconds_per_window"), figure_of(estimates, "seconds_per_window"));
  // The results of 0.1 judged neither real time nor the battery at their stride.
  if (summary.contains("stride")) {
    text += fmt::format("At a stride of {:g} s that is {}real time; the least --stride that keeps up is {}\n",
                        figure_of(summary, "stride") / nn::samples_per_second,
                        summary.at("real_time").get<bool>() ? "" : "not ", figure_of(summary, "least_stride"));
  }
  text += fmt::format(
      "It uses {} bytes of RAM (estimate: {}) and {} of flash\n"
      "The battery lasts {:.1f} h awake, or {:.1f} h asleep between windows at the assumed current\n",
      figure_of(summary, "ram_bytes"), figure_of(estimates, "ram_bytes"), figure_of(summary, "flash_bytes"),
      figure_of(summary, "battery_hours_awake"), figure_of(summary, "battery_hours_sleeping"));
  for (const auto& [name, cycles] : summary.at("cycles_by_function").items())
    text += fmt::format("  {:<22}{:>12.0f}\n", name, cycles.get<double>());
  return text;
}

std::vector<Path> files_read(const Task& task) {
  auto files = io::files_of(io::find_recordings(task.inputs));
  files.push_back(target_path(task));
  if (const auto model = result_in(task, "model"); !model.empty()) files.push_back(model);
  return files;
}

}  // namespace

Job mcu_job() {
  return {.name = "mcu",
          .help = "Run the fall detector's firmware on an emulated Cortex-M4F, and count its cycles",
          .input_names = {"RECORDING"},
          .optional_inputs = 1,
          .last_input_repeats = true,
          .parameters = mcu_parameters(),
          .figures = {"weights", "cycles_per_window", "seconds_per_window", "ram_bytes", "flash_bytes", "least_stride",
                      "battery_hours_sleeping", "awake_share"},
          .files_read = files_read,
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check =
              [](const Task& task) {
                recording_options(task.parameters);
                target_of(task);
                model_of(task);
              },
          .make_runner = [](Team& team) { return std::make_unique<McuRunner>(team); },
          .describe = describe};
}

}  // namespace tessera
