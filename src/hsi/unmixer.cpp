#include "hsi/unmixer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/analysis.hpp"
#include "hsi/divergence.hpp"
#include "hsi/extractor.hpp"
#include "hsi/materials.hpp"
#include "hsi/sample_fit.hpp"
#include "hsi/screening.hpp"

namespace tessera::hsi {
namespace {

std::vector<double> read_pixel(const Cube& cube, Index pixel, const std::vector<Index>& bands) {
  auto spectrum = select(read_stored_pixel(cube, pixel / cube.layout.samples, pixel % cube.layout.samples), bands);
  for (std::size_t i = 0; i < bands.size(); ++i)
    spectrum[i] = spectrum[i] * cube.gain(bands[i]) + cube.offset(bands[i]);
  return spectrum;
}

double typical_length(const Moments& moments, const std::vector<Index>& kept) {
  double square = 0;
  for (const Index band : kept) square += moments.covariance(band, band) + moments.mean[band] * moments.mean[band];
  return std::sqrt(square);
}

}  // namespace

struct Unmixer::State {
  State(Team& team, engine::Kernels kernels) : scene(team, kernels), extractor(scene) {}

  /// Collective. (pixel, band used)
  Matrix sampled_spectra(Index max_pixels) {
    return sample.gather(scene.team, max_pixels, statistics.moments.bands, required_bands, drops_flat);
  }

  Scene scene;
  PixelSample sample;
  std::vector<Index> required_bands;
  bool drops_flat = false;
  std::optional<Matrix> fitted_sample;
  SampleFitter fitter;
  MomentMeter meter;
  Extractor extractor;
  MixtureSolver solver;
  Statistics statistics;
  std::optional<Decomposition> decomposition;
  std::vector<std::string> warnings;
  double serial_seconds = 0;
};

Unmixer::Unmixer(Team& team, engine::Kernels kernels) : state_(std::make_unique<State>(team, kernels)) {}
Unmixer::~Unmixer() = default;

void Unmixer::choose_reduction(engine::Reduce reduce) { state_->scene.reducer.choose(reduce); }

void Unmixer::open(const Cube& cube, const Context& context) {
  state_->warnings.clear();
  state_->scene.open(cube, context);
}

const Statistics& Unmixer::measure(const StatisticsSettings& settings) {
  auto& state = *state_;
  const auto& cube = state.scene.cube();
  state.sample.open(cube);
  state.fitted_sample.reset();
  Screening screening(state.scene, state.meter, state.sample, settings);
  screening.run(state.statistics);
  state.required_bands = screening.required_bands();
  state.drops_flat = screening.is_on();
  const auto& moments = state.statistics.moments;
  if (settings.needs_full_rank && moments.pixels <= std::ssize(moments.bands)) {
    throw InputError(
        fmt::format("{}: too few pixels for a covariance: {} bands need more than the {} usable pixels, of {}; "
                    "so few can only be unmixed with given --endmembers",
                    cube.name, moments.bands.size(), moments.pixels, cube.layout.pixels()));
  }

  auto& histograms = state.statistics.histograms;
  histograms = settings.criterion == Criterion::id ? band_histograms(state.scene, screening.survey(), moments.bands)
                                                   : std::vector<Histogram>{};

  const Stopwatch algebra;
  state.decomposition = screening.decomposition ? std::move(*screening.decomposition) : decompose_with_noise(moments);
  with_prefix(cube.name,
              [&] { analyse(state.scene.team, settings, *state.decomposition, state.statistics, state.warnings); });
  state.serial_seconds = algebra.seconds();
  state.scene.timers().add(Activity::compute, state.serial_seconds);
  state.serial_seconds += screening.decomposing_seconds;
  state.scene.count_compute_time();
  return state.statistics;
}

Index Unmixer::materials() {
  auto& state = *state_;
  const auto sample = state.sampled_spectra(PixelSample::all_pixels);
  const Stopwatch algebra;
  Index count =
      state.scene.team.is_first()
          ? std::min(count_materials(state.scene.cube(), state.statistics.moments, state.decomposition->noise, sample),
                     dimensions())
          : 0;
  state.scene.team.broadcast(std::span(&count, 1));
  state.serial_seconds += algebra.seconds();
  state.scene.timers().add(Activity::compute, algebra.seconds());
  return count;
}

Extraction Unmixer::extract(const ExtractionSettings& settings, const std::vector<Index>& kept) {
  const Index endmembers = settings.endmembers;
  auto& state = *state_;
  const auto& cube = state.scene.cube();
  const auto& all = state.statistics.moments;
  // A few bands show too little of how a material varies for it to be averaged out.
  const bool keeps_all = settings.method == Method::refined || kept == first_indices(std::ssize(all.bands));
  const auto some = keeps_all ? std::nullopt : std::optional(on_bands(all, kept));
  const auto eigen_of_some = some ? std::optional(decompose(*some)) : std::nullopt;
  const auto& eigen = some ? *eigen_of_some : state.decomposition->eigen;
  // Pixels whose mean was removed span one dimension fewer than they have materials.
  const bool centred = dot(all.mean, all.mean) < 1e-12 * eigen.correlation.values().front();
  if (endmembers > eigen.rank() + (centred ? 1 : 0)) {
    throw InputError(fmt::format("{}: the pixels span only {} dimensions, so they cannot hold {} endmembers", cube.name,
                                 eigen.rank(), endmembers));
  }
  auto extraction = state.extractor.extract(some ? *some : all, eigen, settings);
  state.scene.count_compute_time();
  state.serial_seconds += extraction.judging_seconds;
  if (keeps_all) return extraction;

  // On the bands that took no part, an endmember is its pixel as it stands in the file.
  Matrix spectra(endmembers, std::ssize(all.bands));
  for (Index e = 0; e < endmembers && state.scene.team.is_first(); ++e) {
    std::ranges::copy(read_pixel(cube, extraction.pixels[e], all.bands), spectra.row(e).begin());
    for (Index band = 0; band < std::ssize(kept); ++band) spectra(e, kept[band]) = extraction.spectra(e, band);
  }
  state.scene.team.broadcast(spectra.values());
  extraction.spectra = std::move(spectra);
  return extraction;
}

void Unmixer::check(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint) {
  for (auto& warning : check_endmembers(spectra, constraint, typical_length(state_->statistics.moments, kept))) {
    state_->warnings.push_back(std::move(warning));
  }
}

Fit Unmixer::fit(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint) {
  auto& sample = state_->fitted_sample;
  if (!sample) sample = state_->sampled_spectra(PixelSample::few_pixels);
  return state_->fitter.fit(state_->scene, sample->select_columns(kept), spectra, constraint);
}

double Unmixer::map(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint,
                    const WriteLines& write) {
  auto& scene = state_->scene;
  auto& solver = state_->solver;
  solver.prepare(scene, spectra, constraint, scene.cube().scale);
  scene.select(select(state_->statistics.moments.bands, kept), solver.centre());
  double squares = 0;
  const auto add_up_and_write = [&](LineRange lines, const float* planes) {
    const Index pixels = lines.count * scene.cube().layout.samples;
    auto written = write(lines, planes);
    for (const double residual : std::span(planes + spectra.rows() * pixels, pixels)) {
      squares += std::isnan(residual) ? 0 : residual * residual;
    }
    return written;
  };
  scene.write_maps("abundances", spectra.rows() + (constraint == Constraint::scaled ? 2 : 1), add_up_and_write,
                   [&](const Chunk& chunk, const Maps& maps) { solver.solve(scene, chunk, maps); });
  scene.count_compute_time();
  scene.team.sum(std::span(&squares, 1));
  // Single precision, as in the maps, hides the order in which the ranks' sums were added.
  return static_cast<float>(std::sqrt(squares / static_cast<double>(state_->statistics.moments.pixels)));
}

void Unmixer::copy_bands(const std::vector<Index>& kept, const WriteLines& write) {
  auto& scene = state_->scene;
  scene.select(select(state_->statistics.moments.bands, kept), std::vector<double>(kept.size()));
  scene.write_maps("cube", std::ssize(kept), write, [&](const Chunk& chunk, const Maps& maps) {
    copy_scaled(scene.device, chunk, scene.cube().scale, maps);
  });
  scene.count_compute_time();
}

double Unmixer::brightness(const std::vector<Index>& kept) const {
  return typical_length(state_->statistics.moments, kept) / std::sqrt(static_cast<double>(kept.size()));
}

Index Unmixer::dimensions() const { return state_->decomposition->eigen.rank(); }
Index Unmixer::tile_lines() const { return state_->scene.plan().stream.strip.tile_lines; }
const std::vector<std::string>& Unmixer::warnings() const { return state_->warnings; }
double Unmixer::serial_seconds() const { return state_->serial_seconds; }
Index Unmixer::reduced_bytes() const { return state_->meter.reduced_bytes(); }
const engine::Device& Unmixer::device() const { return state_->scene.device; }
const engine::Reducer& Unmixer::reducer() const { return state_->scene.reducer; }

}  // namespace tessera::hsi
