#include "app/commands/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/commands/terminal.hpp"
#include "app/doctor/findings.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "team/team.hpp"

namespace tessera::doctor {
namespace {

std::vector<std::string> working_modules(const Build& build) {
  std::vector<std::string> names;
  for (const auto& [name, error] : build.modules) {
    if (error.empty()) names.push_back(name);
  }
  return names;
}

Json to_json(const Trial& trial) {
  return {{"ok", trial.error.empty()}, {"bytes", trial.bytes}, {"seconds", trial.seconds}};
}

Json to_json(const Examination& seen, const std::vector<Finding>& findings) {
  const auto& build = seen.build;
  Json report = {{"build",
                  {{"version", build.version},
                   {"backend", build.backend},
                   {"kokkos", build.kokkos},
                   {"mpi", build.mpi},
                   {"hdf5", build.hdf5},
                   {"blas", build.blas},
                   {"instruction_set", build.instruction_set},
                   {"modules", working_modules(build)}}},
                 {"ranks", Json::array()},
                 {"reduce", seen.reduce},
                 {"reduction", to_json(seen.reduction)},
                 {"folder", seen.folder.string()},
                 {"write", to_json(seen.write)},
                 {"findings", Json::array()}};
  for (const auto& rank : seen.ranks) {
    report["ranks"].push_back({{"host", rank.host},
                               {"cores", rank.cores},
                               {"threads", rank.threads},
                               {"gpu", rank.gpu.empty() ? Json() : Json(rank.gpu)},
                               {"gpu_id", rank.gpu.empty() ? Json() : Json(rank.gpu_identity)}});
  }
  for (const auto& [name, stops_jobs, message] : findings) {
    report["findings"].push_back({{"name", name}, {"stops_jobs", stops_jobs}, {"message", message}});
  }
  return report;
}

std::string in_words(const Trial& trial) {
  if (!trial.error.empty()) return "failed";
  return fmt::format("{} in {:.1f} ms, checked", format_bytes(static_cast<double>(trial.bytes)), 1000 * trial.seconds);
}

void print(const Examination& seen, const std::vector<Finding>& findings) {
  const auto line = [](const std::string& label, const std::string& text) { fmt::print("{:<11}{}\n", label, text); };
  const auto& build = seen.build;
  const auto modules = working_modules(build);
  line("Build", fmt::format("tessera {} for {}, with {} kernels", build.version, build.backend, build.instruction_set));
  line("Libraries", fmt::format("Kokkos {}; {}; HDF5 {}; {}", build.kokkos, build.mpi, build.hdf5, build.blas));
  line("Modules", modules.empty() ? "none" : fmt::format("{}", fmt::join(modules, ", ")));
  for (int number = 0; const auto& rank : seen.ranks) {
    line(fmt::format("Rank {}", number++),
         fmt::format("{}: {} on {} {}; {}", rank.host, counted(rank.threads, "thread"),
                     rank.cores.size() == 1 ? "core" : "cores", format_ranges(rank.cores),
                     rank.gpu.empty() ? "no GPU" : fmt::format("{} ({:.8})", rank.gpu, rank.gpu_identity)));
  }
  line("Reduction", fmt::format("{}: {}", seen.reduce == "none" ? "within the rank" : "through " + seen.reduce,
                                in_words(seen.reduction)));
  line("Write", fmt::format("{}: {}", seen.folder.string(), in_words(seen.write)));
  fmt::print("\n");
  for (const auto& finding : findings)
    fmt::print("{}: {}\n", finding.stops_jobs ? "Error" : "Warning", finding.message);
  if (findings.empty()) fmt::print("No mistake found.\n");
}

ExitCode run(const Invocation& invocation, Team& team) {
  // The trials are short, and remove their files if they may finish.
  catch_stop_signals();
  const auto folder = absolute(invocation.inputs.empty() ? Path(".") : invocation.inputs.front()).lexically_normal();
  if (std::error_code ignored; team.is_first() && !is_directory(folder, ignored)) {
    throw InputError(fmt::format("{}: is not a folder; name the one that results will go to", folder.string()));
  }
  const auto seen = examine(team, folder);
  const auto findings = findings_in(seen);
  if (team.is_first() && invocation.parameters.get<bool>("json")) {
    fmt::print("{}\n", to_text(to_json(seen, findings)));
  } else if (team.is_first()) {
    print(seen, findings);
  }
  return std::ranges::any_of(findings, &Finding::stops_jobs) ? ExitCode::failure : ExitCode::done;
}

}  // namespace
}  // namespace tessera::doctor

namespace tessera {

Command doctor_command() {
  return {.name = "doctor",
          .help = "Report the build and each rank's cores and GPU, try a reduction and a write, and name mistakes",
          .input_names = {"FOLDER"},
          .optional_inputs = 1,
          .parameters = {{.name = "json", .kind = Parameter::Kind::flag, .help = "Print one JSON object"}},
          .run = doctor::run,
          .uses_ranks = true};
}

}  // namespace tessera
