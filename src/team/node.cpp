#include "team/node.hpp"

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.hpp"
#include "team/system_files.hpp"

namespace tessera {

std::vector<int> allowed_cores() {
  std::vector<int> cores;
  // Under OMP_PROC_BIND the OpenMP runtime has already narrowed this thread's mask to one place.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const int count = omp_get_place_num_procs(place);
    cores.resize(cores.size() + count);
    omp_get_place_proc_ids(place, cores.data() + cores.size() - count);
  }
  cpu_set_t mask;
  if (cores.empty() && ::sched_getaffinity(0, sizeof(mask), &mask) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &mask)) cores.push_back(core);
    }
  }
  return cores;
}

Placement place_rank(int local_rank, const std::vector<std::vector<int>>& cores_of_ranks) {
  const auto& own = cores_of_ranks[local_rank];
  const auto overlaps = [&](const std::vector<int>& other) {
    return std::ranges::find_first_of(other, own) != other.end();
  };
  const Index sharers = std::max<Index>(1, std::ranges::count_if(cores_of_ranks, overlaps));
  Index cores = std::ssize(own);
  // Where Slurm does not bind tasks, the mask shows cores that belong to other jobs.
  if (const auto granted = parse_integer(environment("SLURM_CPUS_PER_TASK"))) {
    cores = std::min(cores, *granted * sharers);
  }
  const auto asked = parse_integer(split(environment("OMP_NUM_THREADS"), ',').front());
  const Index threads = std::max<Index>(1, asked.value_or(cores / sharers));
  return {.local_rank = local_rank,
          .local_ranks = static_cast<int>(cores_of_ranks.size()),
          .threads = static_cast<int>(threads),
          .shares_cores = threads * sharers > std::ssize(own)};
}

Index node_memory_bytes() {
  static const Index bytes = [] {
    const Index installed = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
    const Index limit = std::min(installed, cgroup_memory_bytes("/").value_or(installed));
    const auto slurm = [](const char* name) { return parse_integer(environment(name)).value_or(0); };
    const Index granted =
        mebibyte * std::max(slurm("SLURM_MEM_PER_NODE"), slurm("SLURM_MEM_PER_CPU") * slurm("SLURM_CPUS_ON_NODE"));
    return granted > 0 ? std::min(limit, granted) : limit;
  }();
  return bytes;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace tessera
