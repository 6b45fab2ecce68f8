#include "team/launcher.hpp"

#include <fmt/core.h>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/text.hpp"
#include "team/node.hpp"

namespace tessera {
namespace {

Index count_in(const char* variable) { return parse_integer(environment(variable)).value_or(1); }

}  // namespace

bool under_launcher() {
  return !(environment("OMPI_COMM_WORLD_SIZE") + environment("PMIX_RANK") + environment("PMI_RANK")).empty();
}

std::optional<std::string> launcher_mistake(int ranks) {
  if (!under_launcher() && count_in("SLURM_STEP_NUM_TASKS") > 1) {
    return "srun started several tasks without MPI; add --mpi=pmix, or launch with mpirun";
  }
  const Index started = std::max(count_in("PMI_SIZE"), count_in("OMPI_COMM_WORLD_SIZE"));
  if (ranks > 1 || started <= 1) return std::nullopt;
  return fmt::format(
      "the launcher started {} processes, but each is alone, so it belongs to another MPI; use the mpirun of {}, or "
      "srun --mpi=pmix",
      started, mpi_library());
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
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string description = text.data();
  return description.substr(0, description.find_first_of(",\n"));
}

}  // namespace tessera
