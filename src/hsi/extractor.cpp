#include "hsi/extractor.hpp"

#include <algorithm>
#include <cmath>

#include "hsi/pixel_sample.hpp"

namespace tessera::hsi {
namespace {

constexpr Index compared_pixels = 2048;
constexpr Index refined_pixels = 16384;
/// Restarts whose residuals differ by less than this share are tied, and the first wins.
constexpr double tie_share = 1e-6;

/// Turns coordinates into ones whose distances are those between the spectra that they stand for.
Matrix to_orthonormal_axes(const Subspace& subspace) {
  const Matrix& rows = subspace.reconstruction;
  const Index last = rows.rows() - 1;
  Matrix map(last + 1, last + 1);
  double rest = dot(rows.row(last), rows.row(last));
  for (Index axis = 0; axis < last; ++axis) {
    map(axis, axis) = 1;
    map(last, axis) = dot(rows.row(last), rows.row(axis));
    rest -= map(last, axis) * map(last, axis);
  }
  map(last, last) = std::sqrt(std::max(rest, 0.0));
  return map;
}

Extraction extraction_of(const Simplex& simplex, const Subspace& subspace) {
  return {linalg::multiply(simplex.coordinates, subspace.reconstruction), simplex.pixels, subspace.snr_db,
          subspace.projective};
}

}  // namespace

Index Extractor::best_restart(const Subspace& subspace, const std::vector<Simplex>& restarts, Index seed) {
  const Index count = subspace.reconstruction.rows();
  const auto gathered = pixels_.gather(stratified_sample(scene_.cube().layout.pixels(), compared_pixels, seed));
  auto usable = first_indices(gathered.rows());
  std::erase_if(usable, [&](Index pixel) { return gathered(pixel, count) == 0; });
  const Index size = std::ssize(usable);

  Index best = 0;
  if (scene_.team.is_first() && size > 0) {
    const auto map = to_orthonormal_axes(subspace);
    const auto points = linalg::multiply(gathered.select_rows(usable).select_columns(first_indices(count)), map);
    Matrix sample(count + Chunk::extra_rows, size);
    std::ranges::copy(points.transposed().values(), sample.values().begin());
    for (Index pixel = 0; pixel < size; ++pixel) {
      sample(count, pixel) = 1;
      // The small excess keeps rounding error from deciding between restarts that all fit a noiseless scene.
      sample(count + 1, pixel) = dot(points.row(pixel), points.row(pixel)) * (1 + 1e-9) + subspace.lost_power;
    }
    const Chunk chunk{sample_.upload(scene_.device, sample.values()), count, size, size};
    const Maps maps{sample_maps_.reserve((count + 1) * size), size};

    double min_total = HUGE_VAL;
    std::vector<float> residuals(size);
    for (Index r = 0; r < std::ssize(restarts); ++r) {
      solver_.prepare(scene_, linalg::multiply(restarts[r].coordinates, map), Constraint::nnls, 1);
      {
        const engine::TimedWork timed(scene_.device);
        solver_.solve(scene_, chunk, maps);
      }
      scene_.device.download(residuals.data(), maps.values + count * size, bytes_of<float>(size));
      double total = 0;
      for (const double residual : residuals) total += residual;
      if (total < min_total * (1 - tie_share)) {
        min_total = total;
        best = r;
      }
    }
  }
  scene_.team.broadcast(std::span(&best, 1));
  return best;
}

Subspace Extractor::project(const Moments& moments, const Eigensystems& eigen, Index endmembers,
                            Projection projection) {
  auto subspace = signal_subspace(moments, eigen, endmembers, projection);
  share_subspace(scene_.team, subspace);
  pixels_.project(subspace, moments.bands);
  return subspace;
}

Extraction Extractor::by_vca(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings) {
  const auto subspace = project(moments, eigen, settings.endmembers, Projection::by_snr);
  const auto found = search_by_vca(scene_, pixels_, subspace, settings.restarts, settings.seed);
  const Stopwatch comparing;
  auto extraction = extraction_of(found[found.size() > 1 ? best_restart(subspace, found, settings.seed) : 0], subspace);
  extraction.serial_seconds = comparing.seconds();
  return extraction;
}

Extraction Extractor::by_volume(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings) {
  const auto subspace = project(moments, eigen, settings.endmembers, Projection::mean_removed);
  auto simplex = largest_of(search_by_vca(scene_, pixels_, subspace, settings.restarts, settings.seed));
  if (settings.method == Method::nfindr) simplex = grow_by_nfindr(scene_, pixels_, std::move(simplex));
  return extraction_of(simplex, subspace);
}

void Extractor::refine(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings,
                       Extraction& plain) {
  const Index dimensions = std::min(2 * settings.endmembers + 2, eigen.rank());
  double allowed = allowed_residual_growth(eigen, settings.endmembers, dimensions);
  scene_.team.broadcast(std::span(&allowed, 1));
  // Pixels whose mean was removed have no direction to average.
  if (allowed == 0 || dot(moments.mean, moments.mean) < 1e-3 * eigen.correlation.values().front()) return;

  auto axes = eigen.correlation.leading_vectors(dimensions);
  scene_.team.broadcast(axes.values());
  auto refined = by_volume(moments, eigen, settings);
  refiner_.sample(moments.bands, axes, stratified_sample(scene_.cube().layout.pixels(), refined_pixels, settings.seed),
                  std::sqrt(eigen.correlation.values().front()));
  refiner_.refine(refined);
  if (refiner_.mean_residual(refined.spectra) > (1 + allowed) * refiner_.mean_residual(plain.spectra)) return;
  plain.spectra = std::move(refined.spectra);
  plain.pixels = std::move(refined.pixels);
  plain.is_refined = true;
}

Extraction Extractor::extract(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings) {
  // A sampled pixel has 2p + 2 coordinates, a few more rows, and p abundances. The projected pixels get what is left.
  const Index sampled =
      std::min(scene_.cube().layout.pixels(), settings.method == Method::refined ? refined_pixels : compared_pixels);
  const Index sample_bytes = bytes_of<double>(2 * settings.endmembers + 6) + bytes_of<float>(settings.endmembers + 2);
  const auto for_sample = scene_.context.budget().take_up_to(engine::Pool::device, sampled * sample_bytes);
  Extraction extraction;
  if (settings.method == Method::atgp) {
    const auto subspace = project(moments, eigen, settings.endmembers, Projection::plain);
    extraction = extraction_of(search_by_atgp(scene_, pixels_, settings.endmembers), subspace);
  } else {
    extraction =
        settings.method == Method::nfindr ? by_volume(moments, eigen, settings) : by_vca(moments, eigen, settings);
  }
  if (settings.method == Method::refined) refine(moments, eigen, settings, extraction);
  pixels_.release();
  scene_.team.broadcast(extraction.spectra.values());
  return extraction;
}

}  // namespace tessera::hsi
