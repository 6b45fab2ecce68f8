#include "jobs/mcu/bench.hpp"

#include <fmt/core.h>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include "base/random.hpp"
#include "emulate/mcu/estimates.hpp"
#include "io/networks/model_file.hpp"
#include "io/targets/target_file.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/settings.hpp"
#include "team/stop.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

constexpr Index classes = std::ssize(nn::label_names);

}  // namespace

Path target_path(const Task& task) {
  const auto path = task.parameters.find<std::string>("target");
  if (!path) throw InputError("--target is missing; give a board's file, such as configs/mcu/sensortile.toml");
  return *path;
}

mcu::Target target_of(const Task& task) { return io::read_target(target_path(task), settings_of(task.parameters)); }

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
  return path.empty() ? nn::random_lstm(shape, task.parameters.get<Index>("seed"), nn::Frame::wearer)
                      : io::read_lstm(path);
}

nn::Findings Bench::examine(const nn::Recording& recording, Progress& progress, const StopFlag& stop) {
  nn::Findings findings{nn::slide_window(recording, shape_.window, rule_.stride), {}, {}};
  findings.probabilities.assign(findings.windows.size() * classes, NAN);
  std::vector<bool> confirmed(findings.windows.size());
  progress.begin("windows", std::ssize(findings.windows));
  for (std::size_t i = 0; i < findings.windows.size(); ++i, progress.advance()) {
    if (!findings.windows[i].is_whole) continue;
    stop.throw_if_set();
    confirmed[i] = run_window(recording, findings.windows[i].start,
                              std::span(findings.probabilities).subspan(i * classes, classes));
  }
  nn::find_events(findings, shape_.window, rule_.stride, rule_.threshold,
                  [&](Index start) -> bool { return confirmed[start / rule_.stride]; });
  return findings;
}

Json Bench::record(engine::Result& file, Team& team) {
  std::array<Index, 2> counts = {windows_, instructions_};
  team.sum(std::span<Index>(counts));
  if (counts[0] == 0 && team.is_first()) counts = time_a_made_up_window();
  team.broadcast(std::span<Index>(counts));
  team.sum(std::span(cycles_));
  team.max(std::span(&max_cycles_, 1));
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

Bench::Bench(const Task& task, nn::LstmModel model)
    : target_(target_of(task)),
      rule_(event_rule(task.parameters)),
      shape_(model.shape),
      frame_(model.frame),
      weights_(std::ssize(nn::in_one_array(model.layers()))),
      board_(target_, built_in(task.parameters.is("firmware", "plain") ? mcu::Firmware::plain : mcu::Firmware::tuned),
             std::move(model)),
      cycles_(board_.firmware().functions.size()) {}

bool Bench::run_window(const nn::Recording& recording, Index start, std::span<float> probabilities) {
  auto call = board_.confirm(rule_, nn::surroundings_of(recording, start, shape_.window));
  call +=
      board_.classify(std::span(recording.signal).subspan(start * nn::axes, shape_.window * nn::axes), probabilities);
  std::ranges::transform(cycles_, call.cycles, cycles_.begin(), std::plus{});
  max_cycles_ = std::max(max_cycles_, std::reduce(call.cycles.begin(), call.cycles.end()));
  instructions_ += call.instructions;
  ++windows_;
  return call.result != 0;
}

std::array<Index, 2> Bench::time_a_made_up_window() {
  constexpr Index margin = nn::settling_samples + nn::posture_samples;
  Random random(0, Purpose::nn_item, 0);
  nn::Recording recording{std::vector<float>((shape_.window + 2 * margin) * nn::axes), {}};
  for (Index i = 0; i < std::ssize(recording.signal); ++i)
    recording.signal[i] = static_cast<float>(0.3 * random.normal() - (i % nn::axes == 1 ? 1 : 0));
  std::array<float, classes> unused{};
  run_window(recording, margin, unused);
  return {windows_, instructions_};
}

Json Bench::figures(double cycles) const {
  const double period = static_cast<double>(rule_.stride) / nn::samples_per_second;
  const double seconds = cycles / target_.clock_hz;
  const double slowest = static_cast<double>(max_cycles_) / target_.clock_hz;
  const double awake = std::min(1.0, seconds / period);
  const Index operations = mcu::estimated_operations(shape_);
  const double estimated_seconds =
      static_cast<double>(operations) * mcu::estimated_cycles_per_operation / target_.clock_hz;
  return {
      {"weights", weights_},
      {"cycles_per_window", cycles},
      {"most_cycles_per_window", max_cycles_},
      {"seconds_per_window", seconds},
      {"startup_cycles", board_.startup_cycles()},
      {"ram_bytes", board_.ram_bytes()},
      {"stack_bytes", board_.stack_bytes()},
      {"flash_bytes", board_.flash_bytes()},
      {"stride", rule_.stride},
      {"real_time", slowest <= period},
      {"awake_share", awake},
      {"least_stride", std::llround(std::ceil(slowest * nn::samples_per_second))},
      {"battery_hours_awake", target_.battery_mah / target_.awake_ma},
      {"battery_hours_sleeping", target_.battery_mah / (awake * target_.awake_ma + (1 - awake) * target_.asleep_ma)},
      {"thesis_estimates",
       {{"ram_bytes", mcu::estimated_ram_bytes(shape_)},
        {"operations", operations},
        {"seconds_per_window", estimated_seconds},
        {"real_time", estimated_seconds <= period},
        {"battery_hours", target_.battery_mah / target_.awake_ma}}}};
}

}  // namespace tessera
