#include "hsi/synthetic.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "base/random.hpp"
#include "hsi/plumes/synthetic.hpp"

namespace tessera::hsi {
namespace {

constexpr int features_per_spectrum = 8;

/// The expected square of a noiseless sample, from the Dirichlet distribution's second moments.
double signal_power(const Matrix& spectra, double concentration) {
  const auto count = static_cast<double>(spectra.rows());
  const double pair = concentration / (count * (count * concentration + 1));
  double power = 0;
  for (Index i = 0; i < spectra.rows(); ++i) {
    for (Index j = 0; j < spectra.rows(); ++j) {
      power += (i == j ? pair + pair / concentration : pair) * dot(spectra.row(i), spectra.row(j));
    }
  }
  return power / static_cast<double>(spectra.columns());
}

/// From 1 at no distance to 0 at a distance of 1, with no slope at either end.
double smooth_falloff(double distance) { return 1 - distance * distance * (3 - 2 * std::abs(distance)); }

template <class Sample>
Sample to_sample(double value, Index& clipped) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return static_cast<Sample>(value);
  } else {
    using Limits = std::numeric_limits<Sample>;
    const double held = std::clamp<double>(value, std::max<double>(Limits::min(), -0x1p53),
                                           std::min(static_cast<double>(Limits::max()), 0x1p53));
    clipped += std::abs(held - value) > 0.5 ? 1 : 0;
    return static_cast<Sample>(std::llrint(held));
  }
}

}  // namespace

Matrix smooth_spectra(Index count, Index bands, Index seed) {
  Matrix spectra(count, bands);
  for (Index material = 0; material < count; ++material) {
    Random random(seed, Purpose::synth_spectrum, material);
    const auto position = [&](Index band) { return (static_cast<double>(band) + 0.5) / static_cast<double>(bands); };
    const double level = 2 * random.uniform() - 1.3;
    const double slope = 3 * random.uniform() - 1.5;
    for (Index band = 0; band < bands; ++band) spectra(material, band) = level + slope * (position(band) - 0.5);
    for (int feature = 0; feature < features_per_spectrum; ++feature) {
      const double middle = random.uniform();
      const double width = 0.01 + 0.1 * random.uniform();
      const double height = 3 * random.uniform() - 1.5;
      for (Index band = 0; band < bands; ++band) {
        spectra(material, band) += height * std::exp(-std::pow((position(band) - middle) / width, 2) / 2);
      }
    }
    for (double& value : spectra.row(material)) value = 0.02 + 0.96 / (1 + std::exp(-value));
  }
  return spectra;
}

std::vector<Index> choose_distinct(Index count, Index available, Index seed) {
  // Floyd's method: it needs no list of all the numbers.
  Random random(seed, Purpose::synth_choice, available);
  std::vector<Index> chosen;
  for (Index top = available - count; top < available; ++top) {
    const Index drawn = random.below(top + 1);
    chosen.push_back(std::ranges::count(chosen, drawn) > 0 ? top : drawn);
  }
  return chosen;
}

SyntheticScene::SyntheticScene(Matrix spectra, const Settings& settings)
    : spectra_(std::move(spectra)),
      settings_(settings),
      noise_deviation_(std::sqrt(signal_power(spectra_, settings.concentration) / std::pow(10, settings.snr_db / 10))) {
  if (settings.pure_pixels) {
    pure_pixels_ = choose_distinct(std::min(spectra_.rows(), settings.pixels), settings.pixels, settings.seed);
  }
}

/// Value noise: each material has a random height at each node of a grid, which is interpolated between the nodes.
/// Finer grids, each turned against the last, roughen the borders and hide the grids' directions.
void SyntheticScene::patch_logarithms(Index pixel, std::span<double> logarithms) const {
  constexpr int octaves = 3;
  constexpr double turn_rad = 0.6;
  constexpr Index node_mask = (1 << 28) - 1;
  const Index line = pixel / settings_.samples;
  std::complex<double> place(static_cast<double>(pixel % settings_.samples), static_cast<double>(line));
  place /= static_cast<double>(settings_.patch_size);
  double height = 1 / settings_.concentration;
  std::ranges::fill(logarithms, 0);
  for (Index octave = 0; octave < octaves; ++octave) {
    place *= std::polar(octave == 0 ? 1.0 : 2.5, turn_rad);
    for (int corner = 0; corner < 4; ++corner) {
      const double x = std::floor(place.real()) + (corner & 1);
      const double y = std::floor(place.imag()) + (corner >> 1);
      const double weight = height * smooth_falloff(place.real() - x) * smooth_falloff(place.imag() - y);
      const Index node = octave << 56 | (std::llround(y) & node_mask) << 28 | (std::llround(x) & node_mask);
      // Negative items, since the others are the pixels'.
      Random random(settings_.seed, Purpose::synth_pixel, -1 - node);
      for (double& logarithm : logarithms) logarithm += weight * random.normal();
    }
    height *= 0.3;
  }
}

void SyntheticScene::make_pixel(Index pixel, std::span<double> fractions, std::span<double> spectrum) const {
  Random random(settings_.seed, Purpose::synth_pixel, pixel);
  if (settings_.patch_size > 0) {
    patch_logarithms(pixel, fractions);
  } else {
    for (double& fraction : fractions) fraction = random.log_gamma(settings_.concentration);
  }
  const double greatest = std::ranges::max(fractions);
  double total = 0;
  for (double& fraction : fractions) total += fraction = std::exp(fraction - greatest);
  for (double& fraction : fractions) fraction /= total;
  if (const auto pure = std::ranges::find(pure_pixels_, pixel); pure != pure_pixels_.end()) {
    std::ranges::fill(fractions, 0);
    fractions[pure - pure_pixels_.begin()] = 1;
  }

  for (double& value : spectrum) value = noise_deviation_ > 0 ? noise_deviation_ * random.normal() : 0;
  for (Index material = 0; material < spectra_.rows(); ++material) {
    const double fraction = fractions[material];
    // Most fractions of a sparse mixture are too small to change a double.
    if (fraction < 1e-18) continue;
    const auto pure = spectra_.row(material);
    for (std::size_t band = 0; band < spectrum.size(); ++band) spectrum[band] += fraction * pure[band];
  }
}

SyntheticTile SyntheticScene::make_tile(const CubeLayout& layout, double scale, LineRange lines,
                                        bool with_bands) const {
  const Index pixels = lines.count * layout.samples;
  const Index materials = spectra_.rows();
  const Index first_band = materials + (settings_.radiance != nullptr ? 1 : 0);
  SyntheticTile tile{std::vector<std::byte>(lines.count * layout.line_bytes()),
                     std::vector<float>(pixels * (first_band + (with_bands ? layout.bands : 0)))};
  std::vector<double> fractions(materials);
  std::vector<double> spectrum(layout.bands);
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    const Index bands = layout.bands;
    const Index step = layout.offset(0, 0, 1);
    Index clipped = 0;
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      make_pixel(lines.first * layout.samples + pixel, fractions, spectrum);
      for (Index m = 0; m < materials; ++m) tile.planes[m * pixels + pixel] = static_cast<float>(fractions[m]);
      if (const auto* radiance = settings_.radiance) {
        radiance->measure(lines.first * layout.samples + pixel, spectrum);
        tile.planes[materials * pixels + pixel] =
            static_cast<float>(radiance->concentration(lines.first * layout.samples + pixel));
      }
      Sample* const stored = reinterpret_cast<Sample*>(tile.samples.data()) +
                             layout.offset(pixel / layout.samples, pixel % layout.samples, 0);
      for (Index band = 0; band < bands; ++band)
        stored[band * step] = to_sample<Sample>(spectrum[band] * scale, clipped);
      for (Index band = 0; with_bands && band < bands; ++band)
        tile.planes[(first_band + band) * pixels + pixel] =
            static_cast<float>(static_cast<double>(stored[band * step]) / scale);
    }
    tile.clipped = clipped;
  });
  return tile;
}

}  // namespace tessera::hsi
