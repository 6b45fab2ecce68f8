#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "jobs/unmix/datasets.hpp"
#include "jobs/unmix/given_spectra.hpp"
#include "jobs/unmix/preloader.hpp"
#include "jobs/unmix/request.hpp"
#include "jobs/unmix/summary.hpp"

namespace tessera {
namespace {

using Stage = UnmixRequest::Stage;

void check_counts(const std::string& file, Index endmembers, Index bands, const char* kind_of_bands) {
  if (endmembers > bands) {
    throw InputError(fmt::format("{}: {} endmembers are more than the {} {}", file, endmembers, bands, kind_of_bands));
  }
  if (endmembers > hsi::most_endmembers) {
    throw InputError(fmt::format("{}: {} endmembers are over the limit of {}", file, endmembers, hsi::most_endmembers));
  }
}

void check_headers(const Task& task) {
  UnmixRequest request(task);
  request.cube.header_only = true;
  const auto file = io::open_cube(request.cube);
  const auto& cube = file.cube;
  if (file.is_library) throw InputError(fmt::format("{}: is a spectral library, not a cube", cube.name));
  if (request.last_stage == Stage::statistics) return;
  check_counts(cube.name, request.endmembers.value_or(1), cube.layout.bands, "bands");
  if (request.kept_bands) check_counts(cube.name, request.endmembers.value_or(1), *request.kept_bands, "bands kept");
  if (request.spectra) File::open_input(request.spectra->path);
}

std::vector<Path> files_read(const Task& task) {
  auto files = io::cube_files(task.inputs.front());
  if (const UnmixRequest request(task); request.spectra) {
    std::ranges::copy(io::cube_files(request.spectra->path), std::back_inserter(files));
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

/// One task's way through the chain, from the open cube to the summary.
class Chain {
 public:
  Chain(const Task& task, const UnmixRequest& request, const io::CubeFile& input, hsi::Unmixer& unmixer,
        io::ResultFile& file)
      : parameters_(task.parameters),
        request_(request),
        cube_(input.cube),
        unmixer_(unmixer),
        file_(file),
        warnings_(input.warnings) {}

  void find_statistics() {
    statistics_ = &unmixer_.measure(request_.statistics);
    const auto& [moments, dropped, dimensionality, priority, ranking] = *statistics_;
    const Index usable = std::ssize(ranking);
    const Index count = request_.keeps_all_bands ? usable : or_dimensionality(request_.kept_bands, "--keep-bands");
    if (count > usable) {
      throw InputError(fmt::format("{}: --keep-bands {} is more than the {} usable bands", cube_.name, count, usable));
    }
    best_first_.assign(ranking.begin(), ranking.begin() + count);
    kept_ = best_first_;
    std::ranges::sort(kept_);

    band_ = add_bands(file_, cube_, moments.bands);
    selected_band_ =
        add_statistics(file_, band_, *statistics_, request_.statistics, select(moments.bands, best_first_));
    summary_ = {{"lines", cube_.layout.lines},
                {"samples", cube_.layout.samples},
                {"bands", cube_.layout.bands},
                {"scale", cube_.scale},
                {"input_bytes", cube_.layout.lines * cube_.layout.line_bytes()},
                {"bands_used", usable},
                {"bands_kept", count},
                {"pixels_used", moments.pixels},
                {"estimator", parameters_.get<std::string>("estimator")},
                {"virtual_dimensionality", dimensionality},
                {"criterion", parameters_.get<std::string>("criterion")},
                {"best_bands", select(moments.bands, std::span(ranking).first(std::min<Index>(10, usable)))}};
    summary_.update(dropped_fields(dropped));
  }

  void write_cube() {
    const auto [y, x] = image_dimensions();
    const io::ArraySpec spec{"cube", {selected_band_, y, x}, "scaled values of the selected bands"};
    unmixer_.copy_bands(best_first_, file_.add_maps({spec}, unmixer_.tile_lines()));
  }

  void find_endmembers() {
    const auto* kind_of_bands = request_.keeps_all_bands ? "usable bands" : "bands kept";
    io::Spectra spectra;
    std::vector<Index> pixels;
    if (request_.spectra) {
      spectra = read_given_spectra(*request_.spectra, cube_, statistics_->moments.bands, kept_, warnings_);
      check_counts(request_.spectra->path, spectra.values.rows(), std::ssize(kept_), kind_of_bands);
      summary_["extractor"] = "given";
    } else {
      const Index count = or_dimensionality(request_.endmembers, "--endmembers");
      check_counts(cube_.name, count, std::ssize(kept_), kind_of_bands);
      auto found = unmixer_.extract(count, kept_, parameters_.get<Index>("restarts"), parameters_.get<Index>("seed"));
      spectra.values = std::move(found.spectra);
      pixels = std::move(found.pixels);
      summary_.update({{"extractor", parameters_.get<std::string>("extractor")},
                       {"snr_db", found.snr_db},
                       {"vca_branch", found.projective ? "projective" : "mean-removed"}});
    }
    summary_["endmembers"] = spectra.values.rows();
    endmember_ = add_endmembers(file_, band_, spectra.values, spectra.names);
    if (!pixels.empty()) add_chosen_pixels(pixels);
    kept_spectra_ = spectra.values.select_columns(kept_);
  }

  void find_abundances() {
    with_prefix(request_.spectra ? request_.spectra->path.string() : cube_.name,
                [&] { unmixer_.check(kept_spectra_, kept_, request_.constraint); });
    const auto [y, x] = image_dimensions();
    const auto write = file_.add_maps(
        {abundances_spec(endmember_, y, x), {"residual", {y, x}, "RMS over the kept bands of what the mixture leaves"}},
        unmixer_.tile_lines());
    summary_["constraint"] = parameters_.get<std::string>("constraint");
    summary_["rms_residual"] = unmixer_.map(kept_spectra_, kept_, request_.constraint, write);
  }

  Json summary() {
    std::ranges::copy(unmixer_.warnings(), std::back_inserter(warnings_));
    summary_.update({{"backend", engine::Device::backend()},
                     {"device", unmixer_.device().name()},
                     {"shared_gpu", unmixer_.reducer().shares_gpu()},
                     {"reduce", unmixer_.reducer().name()},
                     {"reduced_bytes", unmixer_.reduced_bytes()},
                     {"serial_seconds", unmixer_.serial_seconds()},
                     {"warnings", warnings_}});
    return summary_;
  }

 private:
  Index or_dimensionality(std::optional<Index> asked, const char* flag) const {
    const Index count = asked.value_or(statistics_->dimensionality.front());
    if (count > 0) return count;
    throw InputError(
        fmt::format("{}: the virtual dimensionality is 0, as for pure noise; give {} a number", cube_.name, flag));
  }

  std::pair<io::Dimension, io::Dimension> image_dimensions() {
    if (!image_) image_ = file_.add_image_dimensions(cube_.layout.lines, cube_.layout.samples);
    return *image_;
  }

  void add_chosen_pixels(const std::vector<Index>& pixels) {
    std::vector<Index> lines;
    std::vector<Index> samples;
    for (const Index pixel : pixels) {
      lines.push_back(pixel / cube_.layout.samples);
      samples.push_back(pixel % cube_.layout.samples);
    }
    file_.add({"endmember_line", {endmember_}, "line of the pixel that was chosen", ""}, lines);
    file_.add({"endmember_sample", {endmember_}, "sample of the pixel that was chosen", ""}, samples);
  }

  const Parameters& parameters_;
  const UnmixRequest& request_;
  const Cube& cube_;
  hsi::Unmixer& unmixer_;
  io::ResultFile& file_;
  std::vector<std::string> warnings_;
  Json summary_;
  const hsi::Statistics* statistics_ = nullptr;
  std::vector<Index> best_first_;  ///< the kept bands, as indices into those used
  std::vector<Index> kept_;        ///< the same, ascending
  Matrix kept_spectra_;
  io::Dimension band_;
  io::Dimension selected_band_;
  io::Dimension endmember_;
  std::optional<std::pair<io::Dimension, io::Dimension>> image_;
};

class UnmixRunner : public Runner {
 public:
  explicit UnmixRunner(Team& team) : team_(team), writer_(team, "unmix") {}

  void prefetch(const Task& task) override { next_ = task; }

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](io::ResultFile& file, Timers& timers) {
      timers.begin_stage("startup");
      if (!unmixer_) unmixer_.emplace(team_);
      UnmixRequest request(task);
      unmixer_->choose_reduction(request.reduce);

      timers.begin_stage("statistics");
      request.cube.memory_bytes = team_.memory_budget_bytes(task.parameters);
      const auto input = [&] {
        const Timers::Busy busy(timers, Activity::read);
        auto* preloaded = preloader_.take(request.cube.path);
        auto opened = io::open_cube(request.cube);
        opened.cube.preloaded = preloaded;
        stack_copies(opened.cube, task.parameters.get<Index>("repeat"));
        return opened;
      }();
      if (const auto next = std::exchange(next_, std::nullopt)) look_ahead(*next, request.cube.memory_bytes);
      request.cube.memory_bytes -= std::min(preloader_.bytes_held(), request.cube.memory_bytes / 4);
      unmixer_->open(input.cube, {.timers = timers,
                                  .progress = progress,
                                  .make_scratch = [&] { return File::scratch(folder_of(task.output)); },
                                  .memory_bytes = request.cube.memory_bytes,
                                  .device_bytes = task.parameters.find<Index>("gpu_memory").value_or(0),
                                  .tile_lines = task.parameters.find<Index>("tile_lines").value_or(0)});
      Chain chain(task, request, input, *unmixer_, file);
      chain.find_statistics();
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
      return chain.summary();
    });
  }

 private:
  void look_ahead(const Task& next, Index memory_bytes) {
    // Past this much, memory and the page cache are better spent on the present task.
    constexpr Index most_bytes = 1024 * mebibyte;
    if (team_.size() == 1 && preloader_.start(UnmixRequest(next).cube, std::min(most_bytes, memory_bytes / 8))) return;
    prefetcher_.post([next, rank = team_.rank(), ranks = team_.size()] {
      for (const auto& path : files_read(next)) {
        const auto file = File::open_input(path);
        const Index share = divide_up(file.size(), ranks);
        file.read_ahead(rank * share, std::min(share, Index{most_bytes}));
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
          .figures = {"rms_residual", "endmembers", "snr_db", "bands_used", "bands_kept", "pixels_used",
                      "virtual_dimensionality", "seconds.statistics", "seconds.endmembers", "seconds.abundances"},
          .files_read = files_read,
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = check_headers,
          .make_runner = [](Team& team) { return std::make_unique<UnmixRunner>(team); },
          .describe = describe_unmixing};
}

}  // namespace tessera
