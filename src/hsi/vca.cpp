#include "hsi/vca.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace tessera::hsi {
namespace {

constexpr Index sample_pixels = 2048;
/// Restarts whose residuals differ by less than this share are tied, and the first wins.
constexpr double tie_share = 1e-6;

/// An orthonormal basis that grows a vector at a time.
class Basis {
 public:
  /// Leaves the unit vector along the part of `vector` that is orthogonal to the basis, or zero if there is none.
  void orthonormalise(std::span<double> vector) const {
    // Gram and Schmidt's method needs a second round to be orthogonal to working precision.
    for (int round = 0; round < 2; ++round) {
      for (const auto& axis : axes_) {
        const double along = dot(axis, vector);
        for (std::size_t i = 0; i < vector.size(); ++i) vector[i] -= along * axis[i];
      }
    }
    const double length = std::sqrt(dot(vector, vector));
    for (double& value : vector) value = length > 0 ? value / length : 0;
  }

  void add(std::vector<double> vector) {
    orthonormalise(vector);
    axes_.push_back(std::move(vector));
  }

 private:
  std::vector<std::vector<double>> axes_;
};

/// One pixel from each of equal runs of the cube.
std::vector<Index> stratified_sample(Index pixels, Index seed) {
  const Index count = std::min(pixels, sample_pixels);
  std::vector<Index> sample(count);
  for (Index i = 0; i < count; ++i) {
    const Index first = pixels * i / count;
    sample[i] = first + Random(seed, Purpose::vca_sample, i).below(pixels * (i + 1) / count - first);
  }
  return sample;
}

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

}  // namespace

std::vector<Vca::Restart> Vca::search(const Subspace& subspace, Index restarts, Index seed) {
  const Index count = subspace.reconstruction.rows();
  const Index last = count - 1;
  // The mean-removed branch's last coordinate is stored as 1, and stands for the greatest length.
  const double last_unit = subspace.projective || count == 1 ? 1 : pixels_.greatest_length();
  std::vector<Restart> found(restarts, {{}, Matrix(count, count)});
  std::vector<Basis> spanned(restarts);
  auto& progress = scene_.surroundings().progress;
  progress.begin("endmembers", count);

  for (Index step = 0; step < count; ++step) {
    scene_.team.checkpoint();
    Matrix directions(restarts, count);
    for (Index r = 0; r < restarts; ++r) {
      Random random(seed, Purpose::vca_direction, r * most_endmembers + step);
      for (double& value : directions.row(r)) value = random.normal();
      // The method starts as if the last axis had been found already.
      if (step == 0 && count > 1) directions(r, last) = 0;
      spanned[r].orthonormalise(directions.row(r));
      directions(r, last) *= last_unit;
    }
    const auto chosen = pixels_.extremes(directions);
    const auto rows = pixels_.gather(chosen);
    for (Index r = 0; r < restarts; ++r) {
      std::vector<double> vertex(rows.row(r).begin(), rows.row(r).end() - 1);
      found[r].pixels.push_back(chosen[r]);
      std::ranges::copy(vertex, found[r].coordinates.row(step).begin());
      vertex[last] *= last_unit;
      spanned[r].add(std::move(vertex));
    }
    progress.advance();
  }
  return found;
}

Index Vca::best_restart(const Subspace& subspace, const std::vector<Restart>& restarts, Index seed) {
  const Index count = subspace.reconstruction.rows();
  const auto gathered = pixels_.gather(stratified_sample(scene_.cube().layout.pixels(), seed));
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

    double least = HUGE_VAL;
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
      if (total < least * (1 - tie_share)) {
        least = total;
        best = r;
      }
    }
  }
  scene_.team.broadcast(std::span(&best, 1));
  return best;
}

Extraction Vca::extract(const Moments& moments, const Eigensystems& eigen, Index endmembers, Index restarts,
                        Index seed) {
  auto subspace = signal_subspace(moments, eigen, endmembers);
  share_subspace(scene_.team, subspace);
  pixels_.project(subspace, moments.bands);
  const auto found = search(subspace, restarts, seed);
  const Stopwatch judging;
  const auto& best = found[restarts > 1 ? best_restart(subspace, found, seed) : 0];
  pixels_.drop_spill();
  Extraction extraction{linalg::multiply(best.coordinates, subspace.reconstruction), best.pixels, subspace.snr_db,
                        subspace.projective, judging.seconds()};
  scene_.team.broadcast(extraction.spectra.values());
  return extraction;
}

}  // namespace tessera::hsi
