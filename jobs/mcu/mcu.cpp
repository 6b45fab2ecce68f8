#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/random.hpp"
#include "emulate/mcu/board.hpp"
#include "emulate/mcu/estimates.hpp"
#include "io/networks/model_file.hpp"
#include "io/targets/target_file.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/summary_fields.hpp"
#include "team/checkpoints.hpp"
#include "team/stop.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

constexpr Index classes = std::ssize(nn::label_names);

std::vector<Parameter> mcu_parameters() {
  using enum Parameter::Kind;
  return with_common_parameters(
      with_recording_parameters({{.name = "model", .kind = text, .help = "What falls-train wrote", .takes_file = true},
                                 {.name = "target",
                                  .kind = text,
                                  .help = "The board's file, such as configs/mcu/sensortile.toml",
                                  .takes_file = true},
                                 {.name = "firmware",
                                  .kind = word,
                                  .fallback = "tuned",
                                  .help = "The thesis's firmware, or our fastest",
                                  .words = {"plain", "tuned"}},
                                 {.name = "units",
                                  .kind = integer,
                                  .help = "With no model: units of each LSTM cell. Default: 32",
                                  .least = 1,
                                  .most = nn::most_units},
                                 {.name = "layers",
                                  .kind = integer,
                                  .help = "With no model: LSTM cells. Default: 2",
                                  .least = 1,
                                  .most = nn::most_layers},
                                 {.name = "window",
                                  .kind = integer,
                                  .help = "With no model: samples in a window. Default: 100",
                                  .least = 1,
                                  .most = nn::most_window},
                                 stride_parameter()}));
}

Path target_path(const Task& task) {
  const auto path = task.parameters.find<std::string>("target");
  if (!path) throw InputError("--target is missing; give a board's file, such as configs/mcu/sensortile.toml");
  return *path;
}

nn::LstmModel model_of(const Task& task) {
  const auto path = result_in(task, "model");
  nn::LstmShape shape;
  for (const auto& [name, size] :
       {std::pair{"units", &shape.units}, {"layers", &shape.layers}, {"window", &shape.window}}) {
    const auto given = task.parameters.find<Index>(name);
    if (given && !path.empty())
      throw InputError(fmt::format("--{}: the model has its own; leave out one of the two", name));
    *size = given.value_or(*size);
  }
  return path.empty() ? nn::random_lstm(shape, task.parameters.get<Index>("seed")) : io::read_lstm(path);
}

/// The board of a task, and what its windows have cost so far.
class Bench {
 public:
  explicit Bench(const Task& task) : Bench(task, model_of(task)) {}

  nn::Findings examine(const nn::Recording& recording, Index stride, Progress& progress) {
    nn::Findings findings{nn::slide_window(recording, shape_.window, stride), {}, {}};
    findings.probabilities.assign(findings.windows.size() * classes, NAN);
    progress.begin("windows", std::ssize(findings.windows));
    for (std::size_t i = 0; i < findings.windows.size(); ++i, progress.advance()) {
      if (!findings.windows[i].is_whole) continue;
      stop_if_asked();
      classify(std::span(recording.signal).subspan(findings.windows[i].start * nn::axes, shape_.window * nn::axes),
               std::span(findings.probabilities).subspan(i * classes, classes));
    }
    return findings;
  }

  /// Collective. Adds /functions and /cycles, and returns the summary's figures.
  Json record(io::ResultFile& file, Team& team) {
    std::array<Index, 2> counts = {windows_, instructions_};
    team.sum(std::span<Index>(counts));
    if (counts[0] == 0 && team.is_first()) counts = time_a_made_up_window();
    team.broadcast(std::span<Index>(counts));
    team.sum(std::span(cycles_));
    team.max(std::span(&most_cycles_, 1));
    const auto mean = [&](Index total) { return static_cast<double>(total) / static_cast<double>(counts[0]); };
    std::vector<std::string> names;
    std::vector<double> means;
    Json by_function;
    for (std::size_t i = 0; i < cycles_.size(); ++i) {
      if (cycles_[i] == 0) continue;
      by_function[names.emplace_back(board_.firmware().functions[i].name)] = means.emplace_back(mean(cycles_[i]));
    }
    file.add({"cycles", {file.add_names("functions", names, "function of the firmware")}, "mean cycles of a window"},
             means);
    auto summary = figures(mean(std::reduce(cycles_.begin(), cycles_.end())));
    summary.update(
        {{"windows", counts[0]}, {"instructions_per_window", mean(counts[1])}, {"cycles_by_function", by_function}});
    return summary;
  }

 private:
  Bench(const Task& task, nn::LstmModel model)
      : target_(io::read_target(target_path(task))),
        shape_(model.shape),
        weights_(std::ssize(nn::in_one_array(model.layers()))),
        board_(target_, built_in(task.parameters.is("firmware", "plain") ? mcu::Firmware::plain : mcu::Firmware::tuned),
               std::move(model)),
        cycles_(board_.firmware().functions.size()) {}

  void classify(std::span<const float> samples, std::span<float> probabilities) {
    const auto call = board_.classify(samples, probabilities);
    std::ranges::transform(cycles_, call.cycles, cycles_.begin(), std::plus{});
    most_cycles_ = std::max(most_cycles_, std::reduce(call.cycles.begin(), call.cycles.end()));
    instructions_ += call.instructions;
    ++windows_;
  }

  /// For a task with no whole window: a wearer who stands and sways.
  std::array<Index, 2> time_a_made_up_window() {
    Random random(0, Purpose::nn_item, 0);
    std::vector<float> samples(shape_.window * nn::axes);
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i] = static_cast<float>(0.3 * random.normal() - (i % nn::axes == 1 ? 1 : 0));
    std::array<float, classes> unused{};
    classify(samples, unused);
    return {windows_, instructions_};
  }

  [[nodiscard]] Json figures(double cycles) const {
    const double period = static_cast<double>(shape_.window) / nn::samples_per_second;
    const double seconds = cycles / target_.clock_hz;
    const double slowest = static_cast<double>(most_cycles_) / target_.clock_hz;
    const double awake = std::min(1.0, seconds / period);
    const Index operations = mcu::estimated_operations(shape_);
    const double estimated_seconds =
        static_cast<double>(operations) * mcu::estimated_cycles_per_operation / target_.clock_hz;
    return {
        {"weights", weights_},
        {"cycles_per_window", cycles},
        {"most_cycles_per_window", most_cycles_},
        {"seconds_per_window", seconds},
        {"startup_cycles", board_.startup_cycles()},
        {"ram_bytes", board_.ram_bytes()},
        {"stack_bytes", board_.stack_bytes()},
        {"flash_bytes", board_.flash_bytes()},
        {"real_time", slowest < period},
        {"least_stride", std::llround(std::ceil(slowest * nn::samples_per_second))},
        {"battery_hours_awake", target_.battery_mah / target_.awake_ma},
        {"battery_hours_sleeping", target_.battery_mah / (awake * target_.awake_ma + (1 - awake) * target_.asleep_ma)},
        {"thesis_estimates",
         {{"ram_bytes", mcu::estimated_ram_bytes(shape_)},
          {"operations", operations},
          {"seconds_per_window", estimated_seconds},
          {"real_time", estimated_seconds < period},
          {"battery_hours", target_.battery_mah / target_.awake_ma}}}};
  }

  mcu::Target target_;
  nn::LstmShape shape_;
  Index weights_;
  mcu::Board board_;
  std::vector<Index> cycles_;  ///< of each function
  Index most_cycles_ = 0;
  Index instructions_ = 0;
  Index windows_ = 0;
};

class McuRunner : public Runner {
 public:
  explicit McuRunner(Team& team) : team_(team), writer_(team, "mcu") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](io::ResultFile& file, Timers& timers) {
      timers.begin_stage("startup");
      Bench bench(task);
      timers.begin_stage("emulate");
      auto summary =
          task.inputs.empty() ? Json{{"warnings", Json::array()}} : examine(task, bench, file, timers, progress);
      summary.update(bench.record(file, team_));
      summary["firmware"] = task.parameters.get<std::string>("firmware");
      summary.update(machine_fields("emulator", team_));
      return summary;
    });
  }

 private:
  Json examine(const Task& task, Bench& bench, io::ResultFile& file, Timers& timers, Progress& progress) {
    RecordingReader reader(io::find_recordings(task.inputs), task.parameters, 1, timers);
    auto windows = add_window_table(file);
    for (Checkpoints checkpoints(team_); const auto& numbers : deal_recordings(reader.sources(), 1, team_)) {
      checkpoints.pass();
      const auto recordings = reader.read(numbers);
      const Timers::Busy busy(timers, Activity::compute);
      for (std::size_t i = 0; i < numbers.size(); ++i)
        append_windows(windows, numbers[i],
                       bench.examine(recordings[i], task.parameters.get<Index>("stride"), progress));
    }
    return reader.record(file, team_);
  }

  Team& team_;
  io::ResultWriter writer_;
};

std::string describe(const Json& summary) {
  const auto& estimates = summary.at("thesis_estimates");

  auto text = fmt::format(
      "The {} firmware takes {:.0f} cycles or {:.4f} s a window, which is {}real time (the thesis estimates {:.3f} s)\n"
      "It uses {} bytes of RAM (estimate: {}) and {} of flash\n"
      "The battery lasts {:.1f} h awake, or {:.1f} h asleep between windows at the assumed current\n",
      summary.at("firmware").get<std::string>(), figure_of(summary, "cycles_per_window"),
      figure_of(summary, "seconds_per_window"), summary.at("real_time").get<bool>() ? "" : "not ",
      figure_of(estimates, "seconds_per_window"), figure_of(summary, "ram_bytes"), figure_of(estimates, "ram_bytes"),
      figure_of(summary, "flash_bytes"), figure_of(summary, "battery_hours_awake"),
      figure_of(summary, "battery_hours_sleeping"));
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
                      "battery_hours_sleeping"},
          .files_read = files_read,
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check =
              [](const Task& task) {
                recording_options(task.parameters);
                io::read_target(target_path(task));
                model_of(task);
              },
          .make_runner = [](Team& team) { return std::make_unique<McuRunner>(team); },
          .describe = describe};
}

}  // namespace tessera
