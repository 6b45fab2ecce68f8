#include "hsi/unmixer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "base/text.hpp"
#include "hsi/divergence.hpp"
#include "hsi/moments.hpp"
#include "hsi/vca.hpp"

namespace tessera::hsi {
namespace {

/// Greatest first. Scores that agree in single precision are tied, and the lower index wins.
std::vector<Index> rank_by_priority(const std::vector<double>& priority) {
  auto ranking = first_indices(std::ssize(priority));
  const double greatest = std::max(std::ranges::max(priority), 1e-300);
  std::ranges::stable_sort(ranking, std::greater{},
                           [&](Index band) { return static_cast<float>(priority[band] / greatest); });
  return ranking;
}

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
  State(Team& team, engine::Kernels kernels) : scene(team, kernels), vca(scene) {}

  void count_materials(const StatisticsSettings& settings, const BandNoise& noise) {
    const auto& moments = statistics.moments;
    auto& counts = statistics.dimensionality;
    switch (settings.estimator) {
      case Estimator::hfc: counts = count_by_hfc(*eigen, moments.pixels, settings.false_alarms); break;
      case Estimator::nwhfc: counts = count_by_nwhfc(moments, noise, settings.false_alarms); break;
      case Estimator::hysime: counts.assign(settings.false_alarms.size(), count_by_hysime(moments, noise)); break;
    }
    scene.team.broadcast(std::span(counts));
  }

  void rank_bands(Criterion criterion, const BandNoise& noise, const BandSurvey& survey) {
    const auto& moments = statistics.moments;
    auto& priority = statistics.priority;
    priority.assign(moments.bands.size(), 0);
    switch (criterion) {
      case Criterion::variance:
        // The thesis's eq. 3.3 divides by N.
        for (Index band = 0; band < std::ssize(priority); ++band) {
          priority[band] = moments.covariance(band, band) * (1 - 1 / static_cast<double>(moments.pixels));
        }
        break;
      case Criterion::snr:
        for (std::size_t i = 0; i < noise.snr.size(); ++i) priority[noise.independent[i]] = noise.snr[i];
        break;
      case Criterion::id: priority = information_divergence(scene, survey, moments.bands); break;
    }
    scene.team.broadcast(std::span(priority));
    statistics.ranking = rank_by_priority(priority);
  }

  void warn_of_dependent_bands(const BandNoise& noise) {
    const auto& moments = statistics.moments;
    if (noise.independent.size() == moments.bands.size()) return;
    if (moments.pixels <= std::ssize(moments.bands)) {
      warnings.push_back(fmt::format("{} pixels are too few for {} bands: the counts and the band ranking mean little",
                                     moments.pixels, moments.bands.size()));
      return;
    }
    std::vector<Index> dependent;
    std::ranges::set_difference(moments.bands, select(moments.bands, noise.independent), std::back_inserter(dependent));
    warnings.push_back(
        fmt::format("bands {} are linearly dependent on the others; they have no noise to measure, so "
                    "their SNR score is 0, and NWHFC and HySime leave them out",
                    format_ranges(dependent)));
  }

  Scene scene;
  MomentMeter meter;
  Vca vca;
  MixtureSolver solver;
  Statistics statistics;
  std::optional<Eigensystems> eigen;
  std::vector<std::string> warnings;
  double serial_seconds = 0;
};

Unmixer::Unmixer(Team& team, engine::Kernels kernels) : state_(std::make_unique<State>(team, kernels)) {}
Unmixer::~Unmixer() = default;

void Unmixer::choose_reduction(engine::Reduce reduce) { state_->scene.reducer.choose(reduce); }

void Unmixer::open(const Cube& cube, const Surroundings& surroundings) {
  state_->warnings.clear();
  state_->scene.open(cube, surroundings);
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

  const Stopwatch algebra;
  auto estimating = std::async(std::launch::async, [&] { return estimate_noise(moments.covariance); });
  state.eigen = decompose(moments);
  const auto noise = estimating.get();
  state.warn_of_dependent_bands(noise);
  with_prefix(cube.name, [&] { state.count_materials(settings, noise); });
  state.serial_seconds = algebra.seconds();
  state.scene.timers().add(Activity::compute, state.serial_seconds);
  state.rank_bands(settings.criterion, noise, survey);
  state.scene.count_compute_time();
  return state.statistics;
}

Extraction Unmixer::extract(Index endmembers, const std::vector<Index>& kept, Index restarts, Index seed) {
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
  auto extraction = state.vca.extract(some ? *some : all, eigen, endmembers, restarts, seed);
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
  scene.write_maps("abundances", spectra.rows() + 1, add_up_and_write,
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

Index Unmixer::tile_lines() const { return state_->scene.plan().stream.strip.tile_lines; }
const std::vector<std::string>& Unmixer::warnings() const { return state_->warnings; }
double Unmixer::serial_seconds() const { return state_->serial_seconds; }
Index Unmixer::reduced_bytes() const { return state_->meter.reduced_bytes(); }
const engine::Device& Unmixer::device() const { return state_->scene.device; }
const engine::Reducer& Unmixer::reducer() const { return state_->scene.reducer; }

}  // namespace tessera::hsi
