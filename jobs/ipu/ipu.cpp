#include <fmt/format.h>

#include <cmath>

#include "base/wording.hpp"
#include "emulate/ipu/area.hpp"
#include "emulate/ipu/program.hpp"
#include "engine/stream.hpp"
#include "io/cores/core_file.hpp"
#include "io/images/image_file.hpp"
#include "jobs/declaration.hpp"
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

Json report_kernels(engine::Result& result, const ipu::Counters& counters) {
  std::vector<std::string> names;
  std::vector<Index> cycles;
  for (const auto& [name, own] : counters.kernel_cycles) {
    names.push_back(name);
    cycles.push_back(own);
  }
  names.emplace_back("dma");
  cycles.push_back(counters.dma_cycles);
  result.add("kernels", names);
  result.add("kernel_cycles", cycles);
  return counters.kernel_cycles;
}

Json report_units(engine::Result& result, const ipu::Counters& counters, const ipu::Core& core) {
  std::vector<Index> counts;
  std::vector<double> percents;
  auto fields = Json::object();
  for (std::size_t kind = 0; kind < core.units.size(); ++kind) {
    const int count = core.count(static_cast<ipu::Unit>(kind));
    const auto busy = static_cast<double>(counters.operations[kind] * core.units[kind].interval);
    counts.push_back(count);
    percents.push_back(count == 0 ? 0 : 100 * busy / static_cast<double>(count * counters.cycles()));
    if (count > 0) fields[ipu::unit_names.at(kind)] = percents.back();
  }
  result.add("units", std::vector<std::string>(ipu::unit_names.begin(), ipu::unit_names.end()));
  result.add("unit_count", counts);
  result.add("unit_operations", counters.operations);
  result.add("unit_use", percents);
  return fields;
}

std::string area_in_words(const Json& summary) {
  if (summary.at("area_percent").is_null()) return "unknown";
  const double assumed = summary.value("assumed_area_percent", 0.0);
  return fmt::format("{:+.2f}%", summary.at("area_percent").get<double>()) +
         (assumed == 0 ? "" : fmt::format(", of which {:+.2f} at assumed prices", assumed));
}

/// What `report_machine` stores.
Schema machine_schema() {
  return {dimension("units", "kind of functional unit"),
          {"unit_count", {"units"}, "how many the core has"},
          {"unit_operations", {"units"}, "operations that they issued"},
          {"unit_use",
           {"units"},
           "share of the cycles in which one is busy",
           "percent",
           Role::curve,
           SampleType::float64,
           "Use of the units"},
          dimension("kernels", "kernel; dma stands for the stalls while vectors move"),
          {"kernel_cycles",
           {"kernels"},
           "cycles of the whole run",
           "cycle",
           Role::curve,
           SampleType::int64,
           "Cycles by kernel"}};
}

/// Stores the cycles by kernel and each unit's use, and returns the summary's figures, after `frames` pairs.
Json report_machine(engine::Result& result, const ipu::Machine& machine, const ipu::Core& core,
                    const ipu::Workload& workload, Index frames) {
  const auto& counters = machine.counters();
  const auto rate_for = [&](Index cycles) {
    return 1e6 * core.clock_mhz * static_cast<double>(frames) / static_cast<double>(cycles);
  };
  const double rate = rate_for(counters.cycles());
  const auto& busiest = machine.busiest_loop();
  const bool waits_for_dma = counters.dma_cycles > counters.kernel_cycles.at(busiest.loop.kernel);
  return {{"variant", ipu::variant_names.at(static_cast<int>(core.variant))},
          {"pattern", stereo::pattern_names.at(static_cast<int>(core.pattern))},
          {"accelerators", core.count(ipu::Unit::accelerator)},
          {"hamming_units", core.count(ipu::Unit::hamming)},
          {"clock_mhz", core.clock_mhz},
          {"cycles", counters.cycles()},
          {"kernel_cycles", report_kernels(result, counters)},
          {"dma_cycles", counters.dma_cycles},
          {"dma_startup_cycles", counters.dma_startup_cycles},
          {"unit_use_percent", report_units(result, counters, core)},
          {"frames_per_second", rate},
          {"frames_per_second_with_dma_startup", rate_for(counters.cycles() + counters.dma_startup_cycles)},
          {"mde_per_second", rate * static_cast<double>(workload.size.pixels() * workload.disparities) / 1e6},
          {"bottleneck", waits_for_dma ? "dma" : busiest.limit},
          {"bottleneck_kernel", waits_for_dma ? "dma" : busiest.loop.kernel}};
}

/// Adds the area to the summary, or else a warning that says why there is none.
void report_area(const ipu::Core& core, Json& summary) {
  const auto area = ipu::area_of(core);
  if (!area.unpriced) {
    summary.update({{"area_percent", area.percent}, {"assumed_area_percent", area.assumed_percent}});
    return;
  }
  summary.update({{"area_percent", nullptr}, {"assumed_area_percent", nullptr}});
  summary["warnings"].push_back(fmt::format(
      "no area is given, since a faster {0} than the published one has no price; state units.{0}.area_percent",
      ipu::name_of(*area.unpriced)));
}

std::string describe_ipu(const Json& summary) {
  const auto count = [&](const char* key) { return summary.at(key).get<Index>(); };
  const auto real = [&](const char* key) { return summary.at(key).get<double>(); };
  const auto word = [&](const char* key) { return summary.at(key).get<std::string>(); };
  const auto shares = [&](const char* key, double percent_each) {
    std::vector<std::string> parts;
    for (const auto& [name, value] : summary.at(key).items()) {
      parts.push_back(fmt::format("{} {:.1f}%", name, percent_each * value.get<double>()));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
  };
  auto text = summary.value("schedule", "");
  text += fmt::format("Core: {} with {}, {} and {}; area {}\n", word("variant"), word("pattern"),
                      counted(count("accelerators"), "accelerator"), counted(count("hamming_units"), "Hamming unit"),
                      area_in_words(summary));
  text += fmt::format("{} cycles for {} of {}x{} pixels with {} disparities: {}, DMA {:.1f}%\n", count("cycles"),
                      counted(count("frames") - count("failed_items"), "pair"), count("width"), count("height"),
                      count("disparities"), shares("kernel_cycles", 100 / real("cycles")),
                      100 * real("dma_cycles") / real("cycles"));
  text += fmt::format("Units in use: {}\n", shares("unit_use_percent", 1));
  text += fmt::format("Bottleneck: {}, in the {} kernel\n", word("bottleneck"), word("bottleneck_kernel"));
  return text + fmt::format(
                    "At {:g} MHz: {:.2f} frames a second, {:.0f} million disparity evaluations a second\n"
                    "With the DMA's {} cycles of start-up: {:.2f} frames a second\n",
                    real("clock_mhz"), real("frames_per_second"), real("mde_per_second"), count("dma_startup_cycles"),
                    real("frames_per_second_with_dma_startup"));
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
    write({frame * size.rows, team.is_first() ? size.rows : 0}, map.data()).wait();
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
