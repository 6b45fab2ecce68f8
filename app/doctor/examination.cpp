#include "app/doctor/examination.hpp"

#include <nlohmann/json.hpp>

#include "app/doctor/trials.hpp"
#include "team/launcher.hpp"

namespace tessera::doctor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rank, host, cores, host_cores, threads, gpu, gpu_identity, lock_error)

namespace {

Trial attempt(Team& team, const std::function<Trial()>& work) {
  Trial trial;
  try {
    team.together([&] { trial = work(); });
  } catch (const Error& error) {
    trial = {.error = error.what()};
  }
  return trial;
}

}  // namespace

Examination examine(Team& team, const Path& folder) {
  Examination seen;
  seen.build = describe_build();
  seen.launcher_mistake = launcher_mistake(team.size());
  seen.folder = folder;

  Rank own;
  own.host = host_name();
  for (const int core : allowed_cores()) own.cores.push_back(core);
  own.host_cores = granted_cores();
  own.threads = team.placement().threads;
  seen.reduction = attempt(team, [&] {
    engine::Device device(team.placement());
    if (engine::Device::is_gpu()) own.gpu = device.name();
    own.gpu_identity = device.identity();
    engine::Reducer reducer(team, device);
    reducer.choose(engine::Reduce::automatic);
    auto trial = try_reduction(team, device, reducer);
    seen.reduce = reducer.name();
    seen.nccl_failure = reducer.nccl_failure();
    return trial;
  });
  seen.write = attempt(team, [&] {
    own.lock_error = try_locks(team, folder);
    return try_write(team, folder);
  });
  for (const auto& text : team.gather(nlohmann::json(own).dump())) {
    seen.ranks.push_back(nlohmann::json::parse(text).get<Rank>());
  }
  return seen;
}

}  // namespace tessera::doctor
