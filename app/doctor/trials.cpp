#include "app/doctor/trials.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/result.hpp"
#include "io/hdf5/reader.hpp"
#include "jobs/declaration.hpp"

namespace tessera::doctor {
namespace {

/// A hidden name that all ranks agree on. The first rank removes the file.
class TrialFile {
 public:
  TrialFile(Team& team, const Path& folder) : owner(unique_owner()), is_ours_(team.is_first()) {
    team.broadcast_resized(owner);
    path = folder / (".tessera-doctor-" + owner);
  }
  TrialFile(const TrialFile&) = delete;
  TrialFile& operator=(const TrialFile&) = delete;
  ~TrialFile() {
    std::error_code ignored;
    if (is_ours_) remove(path, ignored);
  }

  std::string owner;
  Path path;

 private:
  bool is_ours_;
};

}  // namespace

Trial try_reduction(Team& team, engine::Device& device, engine::Reducer& reducer) {
  constexpr Index count = mebibyte / sizeof(Index);
  const Index ranks = team.size();
  std::vector<Index> own(count);
  std::iota(own.begin(), own.end(), team.rank());
  engine::Buffer<Index> values("doctor::values");
  values.upload(device, own);
  Timers timers;
  team.agree();
  const Stopwatch summing;
  const auto sums = reducer.sum(values, timers);
  const double seconds = summing.seconds();
  for (Index i = 0; i < count; ++i) {
    if (sums[i] != ranks * i + ranks * (ranks - 1) / 2) {
      throw SystemError(fmt::format("rank {} on {} got a wrong sum", team.rank(), host_name()));
    }
  }
  return {.error = "", .bytes = mebibyte, .seconds = seconds};
}

std::string try_locks(Team& team, const Path& folder) {
  const TrialFile trial(team, folder);
  if (team.is_first()) File::open_output(trial.path);
  team.agree();
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(trial.path.c_str(), "re"), std::fclose);
  if (!file) {
    throw SystemError(fmt::format("rank {} on {} cannot open a file that the first rank made: {}", team.rank(),
                                  host_name(), last_system_error()));
  }
  // HDF5 locks with flock, and MPI-IO with fcntl.
  struct flock whole {};
  whole.l_type = F_RDLCK;
  const int descriptor = ::fileno(file.get());
  const bool locks = ::flock(descriptor, LOCK_SH | LOCK_NB) == 0 && ::fcntl(descriptor, F_SETLK, &whole) == 0;
  auto error = locks ? "" : last_system_error();
  team.agree();
  return error;
}

Trial try_write(Team& team, const Path& folder) {
  constexpr Index side = 512;
  const TrialFile trial(team, folder);
  const Task task{{}, trial.path, Parameters(with_common_parameters({})), trial.owner};
  std::vector<float> values(side * side, static_cast<float>(team.rank() + 1));
  const auto schema = [] { return Schema{{"writer", {"y", "x"}, "the rank, from 1"}}; };
  const auto fill = [&](Run& run) {
    run.result.add_image_dimensions(side * team.size(), side);
    run.result.add_maps({run.result.spec("writer")}, side)({side * team.rank(), side}, values.data()).get();
    return Json::object();
  };
  engine::Context context(team);
  const Stopwatch writing;
  run_task(context, task, "doctor", schema, fill).get();
  const double seconds = writing.seconds();

  const int other = (team.rank() + 1) % team.size();
  std::ranges::fill(values, 0);
  io::Hdf5Reader(trial.path).read_box("/writer", {side * other, 0}, {side, side}, SampleType::float32, values.data());
  if (std::ranges::count(values, static_cast<float>(other + 1)) != side * side) {
    throw SystemError(fmt::format("rank {} on {} does not read what rank {} wrote", team.rank(), host_name(), other));
  }
  team.agree();
  return {.error = "", .bytes = bytes_of<float>(side * side) * team.size(), .seconds = seconds};
}

}  // namespace tessera::doctor
