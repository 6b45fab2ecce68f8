#include <fmt/core.h>

#include <cmath>

#include "engine/stream.hpp"
#include "io/cores/core_file.hpp"
#include "io/images/image_file.hpp"
#include "jobs/declaration.hpp"
#include "jobs/ipu/summary.hpp"
#include "jobs/presentations.hpp"
#include "jobs/stereo/recording.hpp"

namespace tessera {
namespace {

struct IpuOptions {
  Path core;
  Index disparities = 64;
  io::CoreOverrides overrides;
  bool schedule = false;
  std::optional<Index> width;
  std::optional<Index> height;
  Layout layout = Layout::separate;

  void declare(Fields& fields) {
    fields.add("core", core, "The processor and its program; configs/ipu has the published ones");
    fields.add("disparities", disparities, "How many to search, from 0", {.min = 1, .max = stereo::max_disparities});
    fields.add("accelerators", overrides.accelerators, "In place of the core's",
               {.min = 0, .max = ipu::max_accelerators});
    fields.add("hamming_units", overrides.hamming_units, "In place of the core's",
               {.min = 0, .max = io::max_hamming_units});
    fields.add("clock_mhz", overrides.clock_mhz, "In place of the core's",
               {.min = io::min_clock_mhz, .max = io::max_clock_mhz});
    fields.add("set", overrides.settings, "KEY=VALUE in place of the core file's own, such as units.vmem.vectors=4096");
    fields.add("schedule", schedule, "Print the inner loop, cycle by cycle and slot by slot");
    fields.add("width", width, "Resize the pair to this width first, by the nearest pixel",
               {.min = 1, .max = max_image_side});
    fields.add("height", height, "Resize the pair to this height first, by the nearest pixel",
               {.min = 1, .max = max_image_side});
    declare_layout(fields, layout);
  }
};

/// A task's core, and its program compiled for the task's pairs.
struct Design {
  Design(const IpuOptions& options, ImageSize recorded)
      : workload{{options.height.value_or(recorded.rows), options.width.value_or(recorded.columns)},
                 options.disparities} {
    if (options.core.empty()) throw InputError("ipu needs --core FILE; configs/ipu holds the published cores");
    core = io::read_core(options.core, options.overrides);
    io::check_image_size(workload.size);
    program = with_prefix(options.core, [&] { return ipu::compile(core, workload); });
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

/// One machine takes every pair in turn, so the first rank does all the work. The others only join in the writing.
Json run_ipu(Run& run, const IpuOptions& options) {
  auto& team = run.context.team();
  run.context.timers().begin_stage("compile");
  const Recording recording(run.task.inputs, options.layout,
                            [&](const Path& input) { return io::find_frames(input, team); });
  const auto recorded = recording.side().size;
  const Design design(options, recorded);
  const auto size = design.workload.size;
  // The map, and the map again in single precision.
  constexpr Index map_planes = 3;
  const auto memory = run.context.budget().take(
      engine::Pool::host, bytes_of<std::uint16_t>((map_planes + design.program->spare_planes()) * size.pixels()),
      fmt::format("emulating {} with {} disparities", io::to_text(size), options.disparities));
  add_frame_dimensions(run.result, recording, size);
  const auto write = run.result.add_frames(run.result.spec("disparity"));

  run.context.timers().begin_stage("emulate");
  ipu::Machine machine(design.core);
  PairReader reader(recording, 0, 1);
  engine::SkippedItems skipped;
  using Sides = std::vector<ipu::Plane>;
  const engine::Source<Sides> source{
      .reading = {.label = "frames",
                  .own = {recording.frames(), std::identity()},
                  .skipped = &skipped,
                  .name = [&](Index frame) { return recording.inputs().front().name(frame); },
                  .bytes =
                      [&](Index /*frame*/) {
                        return recording.decoding_bytes() +
                               2 * (recorded.pixels() + bytes_of<std::uint16_t>(size.pixels()));
                      },
                  .readers = 1},
      .read =
          [&](Index frame) {
            if (!team.is_first()) return Sides();
            std::vector<std::uint8_t> left(recorded.pixels());
            std::vector<std::uint8_t> right(recorded.pixels());
            reader.read(frame, left, right);
            return Sides{resized(left, recorded, size), resized(right, recorded, size)};
          },
      .blank = [](Index /*frame*/) { return Sides(); }};
  engine::stream(run.context, source, {}, [&](engine::Batch<Sides>& batch) {
    const auto& [frame, sides] = batch.front();
    std::vector<float> map(size.pixels(), NAN);
    if (!sides.empty()) std::ranges::copy(design.program->run(machine, sides[0], sides[1]).values, map.begin());
    write({frame, team.is_first() ? 1 : 0}, map.data()).wait();
  });

  auto summary = record_frames(run.result, team, recording, skipped);
  summary.update(
      {{"width", size.columns}, {"height", size.rows}, {"disparities", options.disparities}, {"backend", "emulator"}});
  if (!team.is_first()) return summary;
  summary.update(
      report_machine(run.result, machine, design.core, design.workload, recording.frames() - skipped.count()));
  report_area(design.core, summary);
  if (options.schedule) summary["schedule"] = ipu::listing(machine.busiest_loop(), design.core);
  return summary;
}

}  // namespace

Job ipu_job() {
  return declare<IpuOptions>({
      .name = "ipu",
      .group = "Emulators",
      .help = "Run the census pipeline on an emulated VLIW image processor, and count its cycles",
      .input_names = {"LEFT", "RIGHT"},
      .optional_inputs = 1,
      .figures = {"cycles", "frames_per_second", "mde_per_second", "area_percent", "assumed_area_percent", "dma_cycles",
                  "dma_startup_cycles", "frames_per_second_with_dma_startup", "seconds.emulate"},
      .schema = [] { return disparity_schema() + machine_schema(); },
      .presentation = ipu_presentation,
      .files_read =
          [](const Task& task, const IpuOptions& options) {
            auto files = task.inputs;
            files.push_back(options.core);
            return recording_files(files);
          },
      .check =
          [](const Task& task, const IpuOptions& options) {
            const Design design(options, Recording(task.inputs, options.layout, io::peek_at_frames).side().size);
          },
      .run = run_ipu,
      .describe = describe_ipu,
  });
}

}  // namespace tessera
