#include <algorithm>
#include <nlohmann/json.hpp>

#include "jobs/old_runner.hpp"
#include "jobs/unmix/chain.hpp"
#include "jobs/unmix/preloader.hpp"
#include "jobs/unmix/request.hpp"
#include "jobs/unmix/summary.hpp"

namespace tessera {
namespace {

using Stage = UnmixRequest::Stage;

void check_headers(const Task& task) {
  UnmixRequest request(task);
  request.input.request.header_only = true;
  const auto cube = request.input.open().cube;
  if (request.last_stage == Stage::statistics) return;
  check_counts(cube.name, request.endmembers.value_or(1), cube.layout.bands, "bands");
  if (request.kept_bands) check_counts(cube.name, request.endmembers.value_or(1), *request.kept_bands, "bands kept");
  if (request.truth && task.parameters.get<Index>("repeat") > 1)
    throw InputError("--truth is of one copy of the cube, so it cannot go with --repeat");
  for (const auto& source : {request.spectra, request.library, request.truth}) {
    if (source) File::open_input(source->path);
  }
}

std::vector<Path> files_read(const Task& task) {
  const UnmixRequest request(task);
  auto files = request.input.files();
  for (const auto& source : {request.spectra, request.library, request.truth}) {
    if (source) std::ranges::copy(io::cube_files(source->path), std::back_inserter(files));
  }
  return files;
}

void stack_copies(Cube& cube, Index copies) {
  if (copies == 1) return;
  cube.preloaded = nullptr;
  cube.read = [read = cube.read, layout = cube.layout](LineRange lines, std::byte* samples) {
    for (Index done = 0; done < lines.count;) {
      const Index first = (lines.first + done) % layout.lines;
      const Index count = std::min(lines.count - done, layout.lines - first);
      read({first, count}, samples + done * layout.line_bytes());
      done += count;
    }
  };
  cube.layout.lines *= copies;
  with_prefix(cube.name, [&] { io::check_limits(cube.layout); });
}

class UnmixRunner : public Runner {
 public:
  explicit UnmixRunner(Team& team) : team_(team), writer_(team, "unmix") {}

  void prefetch(const Task& task) override { next_ = task; }

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("startup");
      if (!unmixer_) unmixer_.emplace(team_);
      UnmixRequest request(task);
      unmixer_->choose_reduction(request.reduce);

      timers.begin_stage("statistics");
      Index& memory_bytes = request.input.request.memory_bytes = team_.memory_budget_bytes(task.parameters);
      const Index spare_bytes = unmixer_->device().spare_bytes();
      const Index gpu_bytes = std::min(spare_bytes, task.parameters.find<Index>("gpu_memory").value_or(spare_bytes));
      engine::Preloaded preloaded;
      const auto input = [&] {
        const Timers::Busy busy(timers, Activity::read);
        preloaded = preloader_.take(task.inputs.front());
        auto opened = request.input.open(preloaded.pinned);
        stack_copies(opened.cube, task.parameters.get<Index>("repeat"));
        return opened;
      }();
      if (const auto next = std::exchange(next_, std::nullopt)) look_ahead(*next, memory_bytes, gpu_bytes);
      memory_bytes -= std::min(preloader_.bytes_held(), memory_bytes / 4);
      unmixer_->open(input.cube, {.timers = timers,
                                  .progress = progress,
                                  .make_scratch = [&] { return File::scratch(folder_of(task.output)); },
                                  .memory_bytes = memory_bytes,
                                  .device_bytes = gpu_bytes - std::min(preloader_.gpu_bytes_held(), gpu_bytes / 4),
                                  .tile_lines = task.parameters.find<Index>("tile_lines").value_or(0),
                                  .preloaded_on_gpu = preloaded.on_gpu});
      file.set_attribute("source", absolute(task.inputs.front()).string());
      Chain chain(task, request, input, *unmixer_, file);
      chain.find_statistics(team_);
      if (task.parameters.get<bool>("write_cube")) {
        timers.begin_stage("cube");
        chain.write_cube();
      }
      if (request.last_stage >= Stage::endmembers) {
        timers.begin_stage("endmembers");
        chain.find_endmembers();
      }
      if (request.last_stage >= Stage::abundances) {
        timers.begin_stage("abundances");
        chain.find_abundances();
      }
      return chain.summary(team_);
    });
  }

 private:
  void look_ahead(const Task& next, Index memory_bytes, Index gpu_bytes) {
    // Past this much, memory and the page cache are better spent on the present task.
    constexpr Index max_bytes = 1024 * mebibyte;
    if (team_.size() == 1 &&
        preloader_.start(UnmixRequest(next).input.request, std::min(max_bytes, memory_bytes / 8), gpu_bytes / 8))
      return;
    prefetcher_.post([next, rank = team_.rank(), ranks = team_.size()] {
      for (const auto& path : files_read(next)) {
        const auto file = File::open_input(path);
        const Index share = divide_up(file.size(), ranks);
        file.read_ahead(rank * share, std::min(share, Index{max_bytes}));
      }
    });
  }

  Team& team_;
  std::optional<hsi::Unmixer> unmixer_;
  std::optional<Task> next_;
  /// Half of the cores are left for the present task and for the writer.
  Preloader preloader_{std::clamp(team_.placement().threads / 2, 1, 8)};
  io::ResultWriter writer_;
  Workers prefetcher_{1};
};

}  // namespace

Job unmix_job() {
  return {.name = "unmix",
          .help = "Count a hyperspectral cube's materials, rank its bands, and find spectra and abundance maps",
          .input_names = {"CUBE"},
          .parameters = unmix_parameters(),
          .figures = {"rms_residual", "relative_residual", "endmembers", "snr_db", "bands_used", "bands_kept",
                      "pixels_used", "virtual_dimensionality", "mean_spectral_angle", "abundance_rmse",
                      "seconds.statistics", "seconds.endmembers", "seconds.abundances"},
          .files_read = files_read,
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = check_headers,
          .make_runner = [](Team& team) { return std::make_unique<UnmixRunner>(team); },
          .describe = describe_unmixing};
}

}  // namespace tessera
