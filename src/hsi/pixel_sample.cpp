#include "hsi/pixel_sample.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "hsi/kernels/stored_pixels.hpp"

namespace tessera::hsi {

std::vector<Index> stratified_sample(Index pixels, Index max_count, Index seed) {
  const Index count = std::min(pixels, max_count);
  std::vector<Index> sample(count);
  for (Index i = 0; i < count; ++i) {
    const Index first = pixels * i / count;
    sample[i] = first + Random(seed, Purpose::vca_sample, i).below(pixels * (i + 1) / count - first);
  }
  return sample;
}

void PixelSample::open(const Cube& cube) {
  cube_ = &cube;
  pixels_ = stratified_sample(cube.layout.pixels(), all_pixels, 0);
  is_own_.assign(pixels_.size(), 0);
  stored_.resize(pixels_.size() * cube.layout.bands * sample_bytes(cube.layout.type));
}

void PixelSample::add(LineRange lines, const std::byte* samples) {
  const auto& layout = cube_->layout;
  const auto position_of = [&](Index line) {
    return std::ranges::lower_bound(pixels_, line * layout.samples) - pixels_.begin();
  };
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index i = position_of(lines.first), end = position_of(lines.first + lines.count); i < end; ++i) {
      const Index line = pixels_[i] / layout.samples - lines.first;
      const Index sample = pixels_[i] % layout.samples;
      Sample* const copy = reinterpret_cast<Sample*>(stored_.data()) + i * layout.bands;
      for (Index band = 0; band < layout.bands; ++band)
        copy[band] = reinterpret_cast<const Sample*>(samples)[layout.offset(line, sample, band)];
      is_own_[i] = 1;
    }
  });
}

void PixelSample::add(LineRange lines, const CopyPixels& copy) {
  const auto& layout = cube_->layout;
  const auto first = std::ranges::lower_bound(pixels_, lines.first * layout.samples);
  const auto end = std::ranges::lower_bound(pixels_, (lines.first + lines.count) * layout.samples);
  copy({first, end}, stored_.data() + (first - pixels_.begin()) * layout.bands * sample_bytes(layout.type));
  std::fill_n(is_own_.begin() + (first - pixels_.begin()), end - first, 1);
}

Matrix PixelSample::gather(Team& team, Index max_pixels, const std::vector<Index>& bands,
                           const std::vector<Index>& required, bool drops_flat) const {
  const Cube& cube = *cube_;
  const auto chosen = stratified_sample(std::ssize(pixels_), max_pixels, 0);
  const CubeLayout layout{1, std::ssize(chosen), cube.layout.bands, cube.layout.type, true};
  const StoredPixels checked{layout, nullptr, 0, 0, required.data(), 0, std::ssize(required), cube.no_data};
  std::vector<double> gains;
  std::vector<double> offsets;
  for (const Index band : bands) {
    gains.push_back(cube.gain(band));
    offsets.push_back(cube.offset(band));
  }
  Matrix spectra(layout.samples, std::ssize(bands));
  std::vector<Index> is_used(layout.samples);
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    const bool may_lack = std::is_floating_point_v<Sample> || !std::isnan(cube.no_data);
    for (Index i = 0; i < layout.samples; ++i) {
      const Sample* pixel = reinterpret_cast<const Sample*>(stored_.data()) + chosen[i] * layout.bands;
      const auto lacks = [&](Index band) {
        const auto value = static_cast<double>(pixel[band]);
        return value == cube.no_data || !std::isfinite(value);
      };
      if (is_own_[chosen[i]] == 0 || (may_lack && std::ranges::any_of(required, lacks)) ||
          (drops_flat && checked.is_flat(pixel)))
        continue;
      is_used[i] = 1;
      for (Index j = 0; j < spectra.columns(); ++j)
        spectra(i, j) = static_cast<double>(pixel[bands[j]]) * gains[j] + offsets[j];
    }
  });
  // One rank holds each pixel, and the others add zeros.
  team.sum(spectra.values());
  team.sum(std::span(is_used));
  auto used = first_indices(layout.samples);
  if (std::erase_if(used, [&](Index i) { return is_used[i] == 0; }) == 0) return spectra;
  return spectra.select_rows(used);
}

}  // namespace tessera::hsi
