#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "engine/skipped_items.hpp"
#include "io/cores/core_file.hpp"
#include "io/images/image_file.hpp"
#include "jobs/ipu/summary.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/settings.hpp"
#include "jobs/stereo/recording.hpp"
#include "jobs/summary_fields.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

struct PairLayout {
  Layout layout = Layout::separate;
  void declare(Fields& fields) { declare_layout(fields, layout); }
};

Layout layout_of(const Task& task) { return options_from<PairLayout>(task.parameters).layout; }

std::vector<Parameter> ipu_parameters() {
  using enum Parameter::Kind;
  const auto side = [](const char* name) {
    return Parameter{.name = name,
                     .kind = integer,
                     .help = fmt::format("Resize the pair to this {} first, by the nearest pixel", name),
                     .min = 1,
                     .max = max_image_side};
  };
  return with_common_parameters({
      {.name = "core", .help = "The processor and its program; configs/ipu has the thesis's", .takes_file = true},
      {.name = "disparities",
       .kind = integer,
       .default_value = "64",
       .help = "How many to search, from 0",
       .min = 1,
       .max = stereo::max_disparities},
      {.name = "accelerators",
       .kind = integer,
       .help = "In place of the core's",
       .min = 0,
       .max = ipu::max_accelerators},
      {.name = "hamming_units",
       .kind = integer,
       .help = "In place of the core's",
       .min = 0,
       .max = io::max_hamming_units},
      {.name = "clock_mhz",
       .kind = real,
       .help = "In place of the core's",
       .min = io::min_clock_mhz,
       .max = io::max_clock_mhz},
      set_parameter("core", "units.vmem.vectors=4096"),
      {.name = "schedule", .kind = flag, .help = "Print the inner loop, cycle by cycle and slot by slot"},
      side("width"),
      side("height"),
      parameters_of<PairLayout>().front(),
  });
}

/// A task's core, and its program compiled for the task's pairs.
struct Design {
  Design(const Parameters& parameters, ImageSize recorded) {
    const auto path = parameters.find<std::string>("core");
    if (!path) throw InputError("ipu needs --core FILE; configs/ipu holds the thesis's cores");
    core = io::read_core(*path, {parameters.find<Index>("accelerators"), parameters.find<Index>("hamming_units"),
                                 parameters.find<double>("clock_mhz"), settings_of(parameters)});
    workload = {{parameters.find<Index>("height").value_or(recorded.rows),
                 parameters.find<Index>("width").value_or(recorded.columns)},
                parameters.get<Index>("disparities")};
    io::check_image_size(workload.size);
    program = with_prefix(*path, [&] { return ipu::compile(core, workload); });
  }

  void check_memory(const Recording& recording, Index budget_bytes) const {
    // The pair, its map, and the map again in single precision.
    constexpr Index own_planes = 5;
    const Index bytes = bytes_of<std::uint16_t>((own_planes + program->spare_planes()) * workload.size.pixels()) +
                        recording.decoding_bytes();
    if (bytes <= budget_bytes) return;
    throw InputError(
        fmt::format("emulating {} with {} disparities needs {} of memory, but has {}; give a larger --memory",
                    io::to_text(workload.size), workload.disparities, format_bytes(static_cast<double>(bytes)),
                    format_bytes(static_cast<double>(budget_bytes))));
  }

  ipu::Core core;
  ipu::Workload workload;
  std::unique_ptr<ipu::Program> program;
};

ipu::Plane resized(const std::vector<std::uint8_t>& grey, ImageSize from, ImageSize to) {
  ipu::Plane plane(to);
  for (Index y = 0; y < to.rows; ++y) {
    const std::uint8_t* line = &grey[(2 * y + 1) * from.rows / (2 * to.rows) * from.columns];
    for (Index x = 0; x < to.columns; ++x)
      plane.values[y * to.columns + x] = line[(2 * x + 1) * from.columns / (2 * to.columns)];
  }
  return plane;
}

/// One machine takes every pair in turn, so the first rank of a team does all the work.
class IpuRunner : public Runner {
 public:
  explicit IpuRunner(Team& team) : team_(team) {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    const auto timers = std::make_shared<Timers>();
    const auto schema = [] { return disparity_schema() + Schema{{"*"}}; };  // OLD
    return writer_.write({team_, "ipu", schema, task, [&] { return io::result_file(team_, task); }, timers},
                         [&](engine::Result& file) { return emulate(task, file, *timers, progress); });
  }

 private:
  Json emulate(const Task& task, engine::Result& file, Timers& timers, Progress& progress) {
    timers.begin_stage("compile");
    const Recording recording(task.inputs, layout_of(task),
                              [&](const Path& input) { return io::find_frames(input, team_); });
    const auto recorded = recording.side().size;
    const Design design(task.parameters, recorded);
    design.check_memory(recording, team_.memory_budget_bytes(task.parameters));
    const auto size = design.workload.size;
    add_frame_dimensions(file, recording, size);
    const auto write = file.add_frames(file.spec("disparity"));

    timers.begin_stage("emulate");
    ipu::Machine machine(design.core);
    PairReader reader(recording, 0, 1);
    engine::SkippedItems skipped;
    std::vector<std::uint8_t> left(recorded.pixels());
    std::vector<std::uint8_t> right(recorded.pixels());
    progress.begin("frames", recording.frames());
    for (Index frame = 0; frame < recording.frames(); ++frame, progress.advance()) {
      team_.poll_stop();
      std::vector<float> map(size.pixels(), NAN);
      if (team_.is_first() && skipped.attempt(frame, [&] { reader.read(frame, left, right); })) {
        const Timers::Busy busy(timers, Activity::compute);
        std::ranges::copy(
            design.program->run(machine, resized(left, recorded, size), resized(right, recorded, size)).values,
            map.begin());
      }
      write({frame, team_.is_first() ? 1 : 0}, map.data()).wait();
    }

    auto summary = record_frames(file, team_, recording, skipped);
    summary.update({{"width", size.columns}, {"height", size.rows}, {"disparities", design.workload.disparities}});
    summary.update(machine_fields("emulator", team_));
    if (!team_.is_first()) return summary;
    summary.update(report_machine(file, machine, design.core, design.workload, recording.frames() - skipped.count()));
    report_area(design.core, summary);
    if (task.parameters.get<bool>("schedule")) summary["schedule"] = ipu::listing(machine.busiest_loop(), design.core);
    return summary;
  }

  Team& team_;
  engine::ResultWriter writer_;
};

}  // namespace

Job ipu_job() {
  return {.name = "ipu",
          .help = "Run the census pipeline on an emulated VLIW image processor, and count its cycles",
          .input_names = {"LEFT", "RIGHT"},
          .optional_inputs = 1,
          .parameters = ipu_parameters(),
          .figures = {"cycles", "frames_per_second", "mde_per_second", "area_percent", "assumed_area_percent",
                      "dma_cycles", "dma_startup_cycles", "frames_per_second_with_dma_startup", "seconds.emulate"},
          .files_read =
              [](const Task& task) {
                auto files = task.inputs;
                files.emplace_back(task.parameters.find<std::string>("core").value_or(""));
                return recording_files(files);
              },
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check =
              [](const Task& task) {
                const Design design(task.parameters,
                                    Recording(task.inputs, layout_of(task), io::peek_at_frames).side().size);
              },
          .make_runner = [](Team& team) { return std::make_unique<IpuRunner>(team); },
          .describe = describe_ipu};
}

}  // namespace tessera
