#include "hsi/unmixer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/analysis.hpp"
#include "hsi/divergence.hpp"
#include "hsi/extractor.hpp"
#include "hsi/moments.hpp"

namespace tessera::hsi {
namespace {

std::vector<double> read_pixel(const Cube& cube, Index pixel, const std::vector<Index>& bands) {
  const auto& layout = cube.layout;
  std::vector<std::byte> line(layout.line_bytes());
  cube.read({pixel / layout.samples, 1}, line.data());
  std::vector<double> spectrum;
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (const Index band : bands) {
      const Sample stored =
          reinterpret_cast<const Sample*>(line.data())[layout.offset(0, pixel % layout.samples, band)];
      spectrum.push_back(static_cast<double>(stored) / cube.scale);
    }
  });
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

  Scene scene;
  MomentMeter meter;
  Extractor extractor;
  MixtureSolver solver;
  Statistics statistics;
  std::optional<Eigensystems> eigen;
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
  BandSurvey survey(cube);
  auto& moments = state.statistics.moments;
  moments = state.meter.measure(state.scene, survey, settings.criterion == Criterion::id, state.statistics.dropped);
  if (settings.needs_full_rank && moments.pixels <= std::ssize(moments.bands)) {
    throw InputError(
        fmt::format("{}: too few pixels for a covariance: {} bands need more than the {} usable pixels; "
                    "a cube this small can only be unmixed with given --endmembers",
                    cube.name, moments.bands.size(), moments.pixels));
  }

  auto& histograms = state.statistics.histograms;
  histograms = settings.criterion == Criterion::id ? band_histograms(state.scene, survey, moments.bands)
                                                   : std::vector<Histogram>{};

  const Stopwatch algebra;
  state.eigen =
      with_prefix(cube.name, [&] { return analyse(state.scene.team, settings, state.statistics, state.warnings); });
  state.serial_seconds = algebra.seconds();
  state.scene.timers().add(Activity::compute, state.serial_seconds);
  state.scene.count_compute_time();
  return state.statistics;
}

Extraction Unmixer::extract(const ExtractionSettings& settings, const std::vector<Index>& kept) {
  const Index endmembers = settings.endmembers;
  auto& state = *state_;
  const auto& cube = state.scene.cube();
  const auto& all = state.statistics.moments;
  const bool keeps_all = kept == first_indices(std::ssize(all.bands));
  const auto some = keeps_all ? std::nullopt : std::optional(on_bands(all, kept));
  const auto eigen_of_some = some ? std::optional(decompose(*some)) : std::nullopt;
  const auto& eigen = some ? *eigen_of_some : *state.eigen;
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

Index Unmixer::dimensions() const { return state_->eigen->rank(); }
Index Unmixer::tile_lines() const { return state_->scene.plan().stream.strip.tile_lines; }
const std::vector<std::string>& Unmixer::warnings() const { return state_->warnings; }
double Unmixer::serial_seconds() const { return state_->serial_seconds; }
Index Unmixer::reduced_bytes() const { return state_->meter.reduced_bytes(); }
const engine::Device& Unmixer::device() const { return state_->scene.device; }
const engine::Reducer& Unmixer::reducer() const { return state_->scene.reducer; }

}  // namespace tessera::hsi
