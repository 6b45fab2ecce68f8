#include "jobs/ipu/summary.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "emulate/ipu/area.hpp"

namespace tessera {
namespace {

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

}  // namespace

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
  text += fmt::format("Core: {} with {}, {} accelerator(s) and {} Hamming unit(s); area {}\n", word("variant"),
                      word("pattern"), count("accelerators"), count("hamming_units"), area_in_words(summary));
  text += fmt::format("{} cycles for {} pair(s) of {}x{} with {} disparities: {}, DMA {:.1f}%\n", count("cycles"),
                      count("frames") - count("failed_items"), count("width"), count("height"), count("disparities"),
                      shares("kernel_cycles", 100 / real("cycles")), 100 * real("dma_cycles") / real("cycles"));
  text += fmt::format("Units in use: {}\n", shares("unit_use_percent", 1));
  text += fmt::format("Bottleneck: {}, in the {} kernel\n", word("bottleneck"), word("bottleneck_kernel"));
  return text +
         fmt::format("At {:g} MHz: {:.2f} frames a second, {:.0f} Mde/s; {:.2f} with the DMA's {} cycles of start-up\n",
                     real("clock_mhz"), real("frames_per_second"), real("mde_per_second"),
                     real("frames_per_second_with_dma_startup"), count("dma_startup_cycles"));
}

}  // namespace tessera
