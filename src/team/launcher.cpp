#include "team/launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/text.hpp"
#include "team/node.hpp"

namespace tessera {
namespace {

bool is_set(const char* variable) { return !environment(variable).empty(); }

Index number_in(const char* variable) { return parse_integer(environment(variable)).value_or(0); }

/// A task that a later srun starts inherits the shell's variables, but not its terminal.
bool is_typed_in_srun_shell() {
  if (!is_set("SLURM_PTY_PORT") || number_in("SLURM_TASK_PID") == ::getpid()) return false;
  const int terminal = ::open("/dev/tty", O_RDONLY | O_CLOEXEC);
  if (terminal >= 0) ::close(terminal);
  return terminal >= 0;
}

struct Launch {
  Index rank;
  Index size;  ///< 0 if no launcher says
  bool offers_mpi;
};

/// An mpirun may run within a step of Slurm, so its word comes first.
Launch find_launch() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) {
    return {number_in("OMPI_COMM_WORLD_RANK"), number_in("OMPI_COMM_WORLD_SIZE"), true};
  }
  if (is_set("MPI_LOCALNRANKS")) return {number_in("PMI_RANK"), number_in("PMI_SIZE"), true};
  if (is_typed_in_srun_shell()) return {0, 1, false};
  const Index tasks = number_in("SLURM_STEP_NUM_TASKS");
  return {std::max({number_in("PMIX_RANK"), number_in("PMI_RANK"), tasks > 1 ? number_in("SLURM_PROCID") : 0}),
          std::max(tasks, number_in("PMI_SIZE")), is_set("PMIX_RANK") || is_set("PMI_RANK")};
}

/// As it was at the start: MPI sets some of these variables itself.
const Launch& this_launch() {
  static const Launch launch = find_launch();
  return launch;
}

std::string mpi_description() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.data();
}

}  // namespace

bool needs_mpi() { return this_launch().offers_mpi && this_launch().size != 1; }

Index launched_rank() { return this_launch().rank; }

std::optional<std::string> launcher_mistake(int ranks) {
  const auto& launch = this_launch();
  if (ranks > 1 || launch.size <= 1) return std::nullopt;
  if (!launch.offers_mpi) {
    return fmt::format("srun started several tasks without MPI; add --mpi={}, or launch with mpirun",
                       srun_mpi_plugin());
  }
  return fmt::format(
      "the launcher started {} processes, but each is alone, so it speaks to another MPI; use the mpirun of {}, or "
      "srun --mpi={}",
      launch.size, mpi_library(), srun_mpi_plugin());
}

std::map<std::string, std::string> permissive_mpirun_variables() {
  return {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
          {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
          {"OMPI_MCA_orte_execute_quiet", "1"},
          {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
          {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"}};
}

std::string srun_mpi_plugin() {
  // MPICH's description holds the options that it was configured with.
  const auto description = mpi_description();
  return description.starts_with("Open MPI") || description.find("--with-pmix") != std::string::npos ? "pmix" : "pmi2";
}

int granted_cores() {
  cpu_set_t mask{};
  // The kernel narrows a full mask to the cpuset. A thread of its own asks, so that the caller stays where it is bound.
  std::jthread([&] {
    for (int core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &mask);
    ::sched_setaffinity(0, sizeof(mask), &mask);
    ::sched_getaffinity(0, sizeof(mask), &mask);
  }).join();
  const Index cores = CPU_COUNT(&mask);
  return static_cast<int>(std::min(cores, parse_integer(environment("SLURM_CPUS_ON_NODE")).value_or(cores)));
}

std::string mpi_library() {
  const auto description = mpi_description();
  auto line = description.substr(0, description.find_first_of(",\n"));
  constexpr std::string_view mpich_label = "MPICH Version:";
  return line.starts_with(mpich_label) ? fmt::format("MPICH {}", trim(line.substr(mpich_label.size()))) : line;
}

}  // namespace tessera
