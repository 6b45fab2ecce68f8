#include "hsi/unmixer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/border_survey.hpp"
#include "hsi/materials.hpp"
#include "hsi/pixel_sample.hpp"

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

Analysis Unmixer::analyse(const AnalysisSettings& settings) {
  warnings.clear();
  fitted_pixels_.reset();
  fits_.clear();
  const auto& noise = scene_.noise();
  const auto& eigen = scene_.eigensystems();
  const Stopwatch algebra;
  auto analysis = with_prefix(scene_.cube().name, [&] {
    return hsi::analyse(scene_.team, settings, scene_.measurement(), noise, eigen, warnings);
  });
  scene_.count_serial_time(algebra.seconds());
  return analysis;
}

Index Unmixer::materials() {
  const auto sample = scene_.sample(PixelSample::all_pixels);
  const Stopwatch algebra;
  Index count = 0;
  if (scene_.team.is_first())
    count = std::min(count_materials(scene_.cube(), moments(), scene_.noise(), sample), scene_.eigensystems().rank());
  scene_.team.broadcast(std::span(&count, 1));
  scene_.count_serial_time(algebra.seconds());
  return count;
}

Extraction Unmixer::extract(const ExtractionSettings& settings, const std::vector<Index>& kept) {
  const Index endmembers = settings.endmembers;
  const auto& cube = scene_.cube();
  const auto& all = moments();
  // A few bands show too little of how a material varies for it to be averaged out.
  const bool keeps_all = settings.method == Method::refined || kept == first_indices(std::ssize(all.bands));
  const auto some = keeps_all ? std::nullopt : std::optional(on_bands(all, kept));
  const auto eigen_of_some = some ? std::optional(decompose(*some)) : std::nullopt;
  const auto& eigen = some ? *eigen_of_some : scene_.eigensystems();
  // Pixels whose mean was removed span one dimension fewer than they have materials.
  const bool centred = dot(all.mean, all.mean) < 1e-12 * eigen.correlation.values().front();
  if (endmembers > eigen.rank() + (centred ? 1 : 0)) {
    throw InputError(fmt::format("{}: the pixels span only {} dimensions, so they cannot hold {} endmembers", cube.name,
                                 eigen.rank(), endmembers));
  }
  auto extraction = extractor_.extract(some ? *some : all, eigen, settings);
  scene_.count_compute_time();
  scene_.serial_seconds += extraction.serial_seconds;
  if (keeps_all) return extraction;

  // On the bands that took no part, an endmember is its pixel as it stands in the file.
  Matrix spectra(endmembers, std::ssize(all.bands));
  for (Index e = 0; e < endmembers && scene_.team.is_first(); ++e) {
    std::ranges::copy(read_pixel(cube, extraction.pixels[e], all.bands), spectra.row(e).begin());
    for (Index band = 0; band < std::ssize(kept); ++band) spectra(e, kept[band]) = extraction.spectra(e, band);
  }
  scene_.team.broadcast(spectra.values());
  extraction.spectra = std::move(spectra);
  return extraction;
}

void Unmixer::check(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint) {
  for (auto& warning : check_endmembers(spectra, constraint, typical_length(moments(), kept))) {
    warnings.push_back(std::move(warning));
  }
}

Fit Unmixer::fit(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint) {
  const std::tuple question(spectra, kept, constraint);
  for (const auto& [asked, answer] : fits_) {
    if (asked == question) return answer;
  }
  if (!fitted_pixels_) fitted_pixels_ = scene_.sample(PixelSample::few_pixels);
  const auto narrowed = kept == first_indices(fitted_pixels_->columns())
                            ? std::nullopt
                            : std::optional(fitted_pixels_->select_columns(kept));
  const Matrix& sample = narrowed ? *narrowed : *fitted_pixels_;
  const Index pixels = sample.rows();
  const Index bands = sample.columns();
  const Index count = spectra.rows();
  Fit fit;
  if (scene_.team.is_first() && pixels > 0) {
    sample_solver_.prepare(scene_, spectra, constraint == Constraint::scaled ? Constraint::nnls : constraint, 1);
    sample_solver_.solve(scene_, sample, {fitted_maps_.reserve((count + 1) * pixels), pixels});
    // A GPU solves meanwhile.
    const double power = dot(sample.values(), sample.values());
    const auto maps = fitted_maps_.download(scene_.device);
    double sum = 0;
    double squares = 0;
    for (const double abundance : std::span(maps).first(count * pixels)) sum += abundance;
    for (const double residual : std::span(maps).last(pixels))
      squares += residual * residual * static_cast<double>(bands);
    fit = {std::sqrt(squares / power), sum / static_cast<double>(pixels)};
  }
  scene_.team.broadcast(std::span(&fit, 1));
  return fits_.emplace_back(question, fit).second;
}

SceneCover Unmixer::map(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint,
                        const WriteLines& write, const std::optional<Georeference>& place) {
  solver_.prepare(scene_, spectra, constraint, scene_.cube().scale);
  scene_.select(select(moments().bands, kept), solver_.centre());
  const Index planes = spectra.rows() + (constraint == Constraint::scaled ? 2 : 1);
  return cover_.write_maps_of_stored(
      scene_, "abundances", spectra.rows(), planes, place, write,
      [&](const StoredPixels& tile, const Maps& maps) { solver_.solve(scene_, tile, maps); });
}

void Unmixer::copy_bands(const std::vector<Index>& kept, const WriteLines& write) {
  scene_.select(select(moments().bands, kept), std::vector<double>(kept.size()));
  scene_.write_maps("cube", std::ssize(kept), write, [&](const Chunk& chunk, const Maps& maps) {
    copy_scaled(scene_.device, chunk, scene_.cube().scale, maps);
  });
}

double Unmixer::brightness(const std::vector<Index>& kept) const {
  return typical_length(moments(), kept) / std::sqrt(static_cast<double>(kept.size()));
}

}  // namespace tessera::hsi
