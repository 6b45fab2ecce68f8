#include "hsi/refiner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hsi/kernels/extremes.hpp"
#include "hsi/kernels/purity.hpp"

namespace tessera::hsi {
namespace {

constexpr int rounds = 10;
/// Pixels are projected so many at a time.
constexpr Index picks_per_product = 512;
constexpr double max_residual_growth = 0.25;
/// The largest eigenvalues of white noise stand a few hundredths above the next.
constexpr double min_variation_share = 0.1;

}  // namespace

double allowed_residual_growth(const Eigensystems& eigen, Index endmembers, Index dimensions) {
  if (dimensions <= endmembers) return 0;
  const auto& values = eigen.correlation.values();
  const double power = std::reduce(values.begin() + endmembers, values.begin() + dimensions);
  const double variation_share = 1 - static_cast<double>(dimensions - endmembers) * values[dimensions - 1] / power;
  return variation_share < min_variation_share ? 0 : max_residual_growth * variation_share;
}

void Refiner::sample(const std::vector<Index>& bands, const Matrix& axes, std::vector<Index> pixels,
                     double typical_length) {
  auto& device = scene_.device;
  const Index samples = scene_.cube().layout.samples;
  const auto strip = scene_.strip().lines;
  std::erase_if(pixels, [&](Index pixel) {
    return pixel / samples < strip.first || pixel / samples >= strip.first + strip.count;
  });
  const Index count = std::ssize(pixels);
  axes_ = axes;
  typical_length_ = typical_length;
  sample_ = {values_.reserve((axes.rows() + sample_extra_rows) * count), axes.rows(), count, count};
  auto projection = axes;
  for (double& weight : projection.values()) weight /= scene_.cube().scale * typical_length;
  projection_.upload(device, projection.values());
  pixels_.upload(device, pixels);
  projected_.reserve(axes.rows() * picks_per_product);

  Chunk picked{picked_.reserve(std::ssize(bands) * picks_per_product), std::ssize(bands), 0, picks_per_product};
  Index taken = 0;
  scene_.select(bands, std::vector<double>(bands.size()));
  scene_.for_each_stored_tile("sampling", [&](LineRange lines, const StoredPixels& tile) {
    scene_.for_each_chunk_of(tile, [&](const Chunk& chunk, Index first) {
      const Index start = lines.first * samples + first;
      const Index end = std::ranges::lower_bound(pixels, start + chunk.pixels) - pixels.begin();
      while (taken < end) {
        const Index more = std::min(end - taken, picks_per_product - picked.pixels);
        append_pixels(device, chunk, start, pixels_.span().subspan(taken, more), picked);
        taken += more;
        picked.pixels += more;
        if (picked.pixels < picks_per_product && taken < count) continue;
        scene_.multiply(projection_.span(), picked, projected_.span());
        store_unit_pixels(device, {projected_.data(), axes.rows(), picked.pixels, picked.stride}, sample_,
                          taken - picked.pixels);
        picked.pixels = 0;
      }
    });
  });
}

Maps Refiner::solve(Matrix coordinates) {
  normalise_rows(coordinates);
  const Maps maps{maps_.reserve((coordinates.rows() + 1) * sample_.pixels), sample_.pixels};
  solver_.prepare(scene_, coordinates, Constraint::nnls, 1);
  const engine::TimedWork timed(scene_.device);
  if (sample_.pixels > 0) solver_.solve(scene_, sample_, maps);
  return maps;
}

void Refiner::refine(Extraction& extraction) {
  auto& device = scene_.device;
  const Index count = extraction.spectra.rows();
  const Index dimensions = axes_.rows();
  auto coordinates = linalg::multiply(extraction.spectra, axes_.transposed());
  for (int round = 0; round < rounds; ++round) {
    scene_.team.poll_stop();
    const auto maps = solve(coordinates);
    keys_.reserve_zeroed(device, count);
    find_purest(device, sample_, pixels_.span(), maps, keys_.span());
    auto keys = keys_.download(device);
    scene_.team.max(std::span(keys));
    keys_.upload(device, keys);
    sums_.reserve_zeroed(device, count * (dimensions + 2));
    add_up_members(device, sample_, maps, keys_.span(), sums_.span());
    const auto sums = scene_.reducer.sum(sums_, scene_.timers());
    for (Index e = 0; e < count; ++e) {
      const auto* const own = &sums[e * (dimensions + 2)];
      if (own[dimensions] == 0) continue;
      const auto row = coordinates.row(e);
      std::copy_n(own, dimensions, row.begin());
      const double length =
          typical_length_ * static_cast<double>(own[dimensions + 1]) / static_cast<double>(own[dimensions]);
      const double factor = length / std::sqrt(dot(row, row));
      for (double& value : row) value *= factor;
      extraction.pixels[e] = pixel_of_key(keys[e]);
    }
  }
  extraction.spectra = linalg::multiply(coordinates, axes_);
}

double Refiner::mean_residual(const Matrix& spectra) {
  const auto maps = solve(linalg::multiply(spectra, axes_.transposed()));
  std::vector<float> residuals(sample_.pixels);
  scene_.device.download(residuals.data(), maps.values + spectra.rows() * maps.stride, bytes_of<float>(sample_.pixels));
  Index total = 0;
  for (const float residual : residuals) total += std::isnan(residual) ? 0 : in_fixed_point(residual);
  scene_.team.sum(std::span(&total, 1));
  return static_cast<double>(total);
}

}  // namespace tessera::hsi
