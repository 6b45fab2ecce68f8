#include "app/doctor/findings.hpp"
#include "base/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tessera::doctor {
namespace {

using Message = std::optional<std::string>;

constexpr auto unbind =
    "give mpirun --bind-to none or --map-by slot:PE=N, or srun --cpus-per-task=N, where N is a rank's share of the "
    "cores";

struct Host {
  std::set<Index> cores_in_use;
  Index threads = 0;
};

std::map<std::string, Host> hosts_of(const std::vector<Rank>& ranks) {
  std::map<std::string, Host> hosts;
  for (const auto& rank : ranks) {
    hosts[rank.host].cores_in_use.insert(rank.cores.begin(), rank.cores.end());
    hosts[rank.host].threads += rank.threads;
  }
  return hosts;
}

/// One core for each rank is no mistake where the ranks fill the host.
Message bound_to_one_core(const std::vector<Rank>& ranks) {
  const auto hosts = hosts_of(ranks);
  for (std::size_t number = 0; number < ranks.size(); ++number) {
    const auto& rank = ranks[number];
    if (rank.cores.size() != 1) continue;
    if (rank.threads > 1) {
      return fmt::format("the {} threads of rank {} are bound to one core of {}; {}", rank.threads, number, rank.host,
                         unbind);
    }
    if (const Index idle = rank.host_cores - std::ssize(hosts.at(rank.host).cores_in_use); idle > 0) {
      return fmt::format("rank {} is bound to one core, while {} of the {} cores of {} stay idle; {}", number, idle,
                         rank.host_cores, rank.host, unbind);
    }
  }
  return std::nullopt;
}

Message too_many_threads(const std::vector<Rank>& ranks) {
  for (const auto& [name, host] : hosts_of(ranks)) {
    if (host.threads <= std::ssize(host.cores_in_use)) continue;
    return fmt::format("{} threads share {} of {}; start fewer ranks there, or unset OMP_NUM_THREADS", host.threads,
                       counted(std::ssize(host.cores_in_use), "core"), name);
  }
  return std::nullopt;
}

Message shared_gpu(const std::vector<Rank>& ranks) {
  std::map<std::string, std::size_t> first_user;
  for (std::size_t number = 0; number < ranks.size(); ++number) {
    const auto& rank = ranks[number];
    if (rank.gpu_identity.empty()) continue;
    if (const auto [user, is_first] = first_user.emplace(rank.gpu_identity, number); !is_first) {
      return fmt::format(
          "ranks {} and {} share a GPU of {}, so they take turns on it and reduce without NCCL; start one rank for "
          "each GPU, ask Slurm with --gpus-per-node, and see that CUDA_VISIBLE_DEVICES hides none",
          user->second, number, rank.host);
    }
  }
  return std::nullopt;
}

Message nccl_failed(const std::string& failure) {
  if (failure.empty()) return std::nullopt;
  return fmt::format(
      "{}, so jobs will reduce through MPI; ask Slurm with --gpus-per-node and not --gpus-per-task, and set "
      "NCCL_DEBUG=WARN for more",
      failure);
}

Message no_locks(const Examination& seen) {
  const auto rank = std::ranges::find_if(seen.ranks, [](const Rank& rank) { return !rank.lock_error.empty(); });
  if (rank == seen.ranks.end()) return std::nullopt;
  return fmt::format(
      "{} cannot lock files in {} ({}). Tessera takes no locks, but h5py, xarray and GDAL do, and MPI-IO may; set "
      "HDF5_USE_FILE_LOCKING=FALSE for them, or have it mounted with locks (on Lustre, -o flock)",
      rank->host, seen.folder.string(), rank->lock_error);
}

Message blas_threads(const Build& build) {
  if (!build.blas_has_own_threads) return std::nullopt;
  return "this OpenBLAS has threads of its own, which fight OpenMP's for the cores; link its OpenMP build, which is "
         "libopenblas0-openmp on Debian";
}

Message broken_module(const std::string& name, const std::string& error) {
  if (error.empty()) return std::nullopt;
  return fmt::format("the {} module does not load ({}); install its libraries on this host", name, error);
}

Message failure_of(const Trial& trial, std::string_view what, std::string_view fix) {
  if (trial.error.empty()) return std::nullopt;
  return fmt::format("{} failed: {}{}", what, trial.error, fix);
}

}  // namespace

std::vector<Finding> findings_in(const Examination& seen) {
  std::vector<Finding> findings;
  const auto add = [&](const char* name, bool stops_jobs, const Message& message) {
    if (message) findings.push_back({name, stops_jobs, *message});
  };
  add("wrong_launcher", true, seen.launcher_mistake);
  add("reduction_failed", true, failure_of(seen.reduction, "the reduction", ""));
  add("write_failed", true,
      failure_of(seen.write, "the write", "; results need a folder that has room and that every host sees"));
  const auto bound = bound_to_one_core(seen.ranks);
  add("bound_to_one_core", false, bound);
  if (!bound) add("too_many_threads", false, too_many_threads(seen.ranks));
  add("shared_gpu", false, shared_gpu(seen.ranks));
  add("nccl_failed", false, nccl_failed(seen.nccl_failure));
  add("no_locks", false, no_locks(seen));
  add("blas_threads", false, blas_threads(seen.build));
  for (const auto& [name, error] : seen.build.modules) add("broken_module", false, broken_module(name, error));
  return findings;
}

}  // namespace tessera::doctor
