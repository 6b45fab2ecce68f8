#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "emulate/mcu/estimates.hpp"
#include "emulate/mcu/profiler.hpp"
#include "io/networks/model_file.hpp"
#include "io/targets/target_file.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/fall_results.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {
namespace {

constexpr std::array weights_names = {"ram", "flash"};
constexpr std::array firmware_names = {"plain", "tuned"};

struct McuOptions {
  Path model;
  Path target;
  mcu::Firmware firmware = mcu::Firmware::tuned;
  mcu::Weights weights = mcu::Weights::ram;
  std::optional<Index> units;
  std::optional<Index> layers;
  std::optional<Index> window;
  std::vector<std::string> set;
  nn::EventRule rule;
  io::RecordingOptions reading;

  void declare(Fields& fields) {
    fields.add("model", model, "What falls-train wrote");
    fields.add("target", target, "The board's file, such as configs/mcu/sensortile.toml");
    fields.choice("firmware", firmware, "plain has general matrix products, as it was published; tuned is the fastest",
                  {.words = words_of(firmware_names)});
    fields.choice(
        "weights", weights,
        "ram: they are copied there at the start. flash: they stay there, which is slower but leaves the RAM free",
        {.words = words_of(weights_names)});
    fields.add("units", units, "With no model: units of each LSTM cell. Default: 32", {.min = 1, .max = nn::max_units});
    fields.add("layers", layers, "With no model: LSTM cells. Default: 2", {.min = 1, .max = nn::max_layers});
    fields.add("window", window, "With no model: samples in a window. Default: 100", {.min = 1, .max = nn::max_window});
    fields.add("set", set, "KEY=VALUE in place of the target file's own, such as flash.wait_states=2");
    declare_event_rule(fields, rule);
    declare_reading(fields, reading);
  }

  [[nodiscard]] const Path& target_file() const {
    if (target.empty())
      throw InputError("--target is missing; give a board's file, such as configs/mcu/sensortile.toml");
    return target;
  }

  /// The one that `--model` names, or else a random one of the given shape.
  [[nodiscard]] nn::LstmModel network(Index seed) const {
    const nn::LstmShape shape;
    if (model.empty())
      return nn::random_lstm(
          {units.value_or(shape.units), layers.value_or(shape.layers), window.value_or(shape.window)}, seed,
          nn::Frame::wearer);
    if (units || layers || window)
      throw InputError(fmt::format("--{}: the model has its own; leave out one of the two", units    ? "units"
                                                                                            : layers ? "layers"
                                                                                                     : "window"));
    return io::read_lstm(required_model(model));
  }
};

Schema mcu_schema() {
  return falls_schema(true) + Schema{dimension("functions", "function of the firmware"),
                                     {"cycles",
                                      {"functions"},
                                      "mean cycles of a window",
                                      "1",
                                      Role::curve,
                                      SampleType::float64,
                                      "Cycles of a window by function"}};
}

/// What a window's cycles mean for time, battery and stride, beside the published estimates.
Json timing_figures(const mcu::Target& target, const nn::LstmShape& shape, Index stride, double cycles,
                    Index max_cycles) {
  const double period = static_cast<double>(stride) / nn::samples_per_second;
  const double seconds = cycles / target.clock_hz;
  const double slowest = static_cast<double>(max_cycles) / target.clock_hz;
  const double awake = std::min(1.0, seconds / period);
  const Index operations = mcu::estimated_operations(shape);
  const double estimated_seconds =
      static_cast<double>(operations) * mcu::estimated_cycles_per_operation / target.clock_hz;
  return {{"cycles_per_window", cycles},
          {"most_cycles_per_window", max_cycles},
          {"seconds_per_window", seconds},
          {"stride", stride},
          {"real_time", slowest <= period},
          {"awake_share", awake},
          {"least_stride", std::llround(std::ceil(slowest * nn::samples_per_second))},
          {"battery_hours_awake", target.battery_mah / target.awake_ma},
          {"battery_hours_sleeping", target.battery_mah / (awake * target.awake_ma + (1 - awake) * target.asleep_ma)},
          {"thesis_estimates",
           {{"ram_bytes", mcu::estimated_ram_bytes(shape)},
            {"operations", operations},
            {"seconds_per_window", estimated_seconds},
            {"real_time", estimated_seconds <= period},
            {"battery_hours", target.battery_mah / target.awake_ma}}}};
}

Json run_mcu(Run& run, const McuOptions& options) {
  auto& team = run.context.team();
  const auto target = io::read_target(options.target_file(), options.set);
  auto model = options.network(run.common.seed);
  mcu::Board board(target, built_in(options.firmware), model, options.weights);
  mcu::Profiler profiler(board, model.shape.window, options.rule);

  run.context.timers().begin_stage("emulate");
  Json summary;
  if (!run.task.inputs.empty()) {
    RecordingReader reader(run.context, io::find_recordings(run.task.inputs), options.reading);
    FallTables tables(run.result);
    reader.stream({}, [&](std::span<const Index> numbers, const std::vector<nn::Recording>& recordings) {
      for (std::size_t i = 0; i < numbers.size(); ++i)
        tables.add(numbers[i],
                   profiler.detect(recordings[i], run.context.progress(), [&] { team.stop().throw_if_set(); }));
    });
    summary = reader.record(run.result);
    summary.update(tables.totals(team));
  }

  const bool none_has_run = team.min(profiler.windows == 0 ? 1 : 0) == 1;
  if (none_has_run && team.is_first()) profiler.run_made_up_window();
  team.sum(std::span(&profiler.windows, 1));
  team.sum(std::span(&profiler.instructions, 1));
  team.sum(std::span(profiler.cycles));
  team.max(std::span(&profiler.max_cycles, 1));
  const auto mean = [&](Index total) { return static_cast<double>(total) / static_cast<double>(profiler.windows); };
  std::vector<std::string> names;
  std::vector<double> means;
  for (std::size_t i = 0; i < profiler.cycles.size(); ++i) {
    if (profiler.cycles[i] == 0) continue;
    summary["cycles_by_function"][names.emplace_back(board.firmware().functions[i].name)] =
        means.emplace_back(mean(profiler.cycles[i]));
  }
  run.result.add("functions", names);
  run.result.add("cycles", means);
  summary.update(timing_figures(target, model.shape, options.rule.stride,
                                mean(std::reduce(profiler.cycles.begin(), profiler.cycles.end())),
                                profiler.max_cycles));
  summary.update({{"weights", nn::in_one_array(model.layers()).size()},
                  {"startup_cycles", board.startup_cycles()},
                  {"ram_bytes", board.ram_bytes()},
                  {"stack_bytes", board.stack_bytes()},
                  {"flash_bytes", board.flash_bytes()},
                  {"windows", profiler.windows},
                  {"instructions_per_window", mean(profiler.instructions)},
                  {"firmware", firmware_names.at(static_cast<int>(options.firmware))},
                  {"weights_in", weights_names.at(static_cast<int>(options.weights))},
                  {"backend", "emulator"}});
  warn_of_frame(model.frame, summary);
  return summary;
}

std::string describe_mcu(const Json& summary) {
  const auto& estimates = summary.at("thesis_estimates");
  auto text = summary.contains("events") ? describe_events(summary) : "";
  text += fmt::format("The {} firmware takes {:.0f} cycles or {:.4f} s a window (published estimate: {:.3f} s)\n",
                      summary.at("firmware").get<std::string>(), figure_of(summary, "cycles_per_window"),
                      figure_of(summary, "seconds_per_window"), figure_of(estimates, "seconds_per_window"));
  // The results of 0.1 gave neither real time nor the battery at their stride.
  if (summary.contains("stride")) {
    text +=
        fmt::format("At a stride of {:g} s that is {}real time; the shortest --stride that keeps up is {} samples\n",
                    figure_of(summary, "stride") / nn::samples_per_second,
                    summary.at("real_time").get<bool>() ? "" : "not ", figure_of(summary, "least_stride"));
  }
  text += fmt::format(
      "It uses {} bytes of RAM (published estimate: {} bytes) and {} bytes of flash\n"
      "The battery lasts {:.1f} h awake, or {:.1f} h asleep between windows at the assumed current\n"
      "Cycles of a window, by function:\n",
      figure_of(summary, "ram_bytes"), figure_of(estimates, "ram_bytes"), figure_of(summary, "flash_bytes"),
      figure_of(summary, "battery_hours_awake"), figure_of(summary, "battery_hours_sleeping"));
  for (const auto& [name, cycles] : summary.at("cycles_by_function").items())
    text += fmt::format("  {:<22}{:>12.0f}\n", name, cycles.get<double>());
  return text;
}

}  // namespace

Job mcu_job() {
  return declare<McuOptions>({
      .name = "mcu",
      .group = "Emulators",
      .help = "Run the fall detector's firmware on an emulated Cortex-M4F, and count its cycles",
      .input_names = {"RECORDING"},
      .optional_inputs = 1,
      .last_input_repeats = true,
      .figures = {"weights", "cycles_per_window", "seconds_per_window", "ram_bytes", "flash_bytes", "least_stride",
                  "battery_hours_sleeping", "awake_share"},
      .schema = mcu_schema,
      .presentation = falls_presentation,
      .files_read =
          [](const Task& task, const McuOptions& options) {
            auto files = io::files_of(io::find_recordings(task.inputs));
            files.push_back(options.target_file());
            if (!options.model.empty()) files.push_back(required_model(options.model));
            return files;
          },
      .check =
          [](const Task&, const McuOptions& options) {
            check_reading(options.reading);
            io::read_target(options.target_file(), options.set);
            std::ignore = options.network(0);
          },
      .run = run_mcu,
      .describe = describe_mcu,
  });
}

}  // namespace tessera
