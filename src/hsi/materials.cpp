#include "hsi/materials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hsi/band_screen.hpp"

namespace tessera::hsi {
namespace {

constexpr double signal_variance_share = 0.99;
/// The mean of the abundances that lie below zero by more than their noise. Synthetic scenes of up to 23 materials
/// give under 0.002, and 14 real ones over 0.005.
constexpr double max_mean_overshoot = 0.003;
/// Simpson's evenness of the corners' shares of the pixels. Those synthetic scenes give over 0.8, even with no pure
/// pixels, and the real ones under 0.6.
constexpr double min_evenness = 0.75;
/// With fewer bands, too few eigenvalues are left to show where the noise lies.
constexpr Index min_bands_for_noise = 8;
constexpr Index max_noiseless_components = 32;

/// How many of the falling eigenvalues of a noise-whitened covariance stand above those of the noise.
///
/// By Marchenko and Pastur's law the square roots of the noise's lie in a band whose half-width is sqrt(bands /
/// pixels). Pixels that repeat, or noise that is a little correlated, widen the band, so its quartile measures it as
/// well.
Index above_noise(const std::vector<double>& eigenvalues, Index pixels) {
  constexpr double half_width_in_quartiles = 2.475;  // of a semicircle
  constexpr double margin = 1.2;
  const auto root = [&](Index i) { return std::sqrt(std::max(0.0, eigenvalues[i])); };
  Index count = 0;
  for (int round = 0; round < 8; ++round) {
    const Index rest = std::ssize(eigenvalues) - count;
    const double median = root(count + rest / 2);
    const double half_width = std::max(half_width_in_quartiles * (median - root(count + 3 * rest / 4)),
                                       median * std::sqrt(static_cast<double>(rest) / static_cast<double>(pixels)));
    for (count = 0; root(count) > median + margin * half_width;) ++count;
  }
  return count;
}

/// The components that stand above the noise.
struct Signal {
  Matrix axes;  ///< (component, band): takes a centred pixel to coordinates whose noise has unit variance
  std::vector<double> noise_variances;
  std::vector<double> variances{};  ///< along each axis
};

Signal separate_from_noise(const Moments& moments, const BandNoise& noise) {
  const Index bands = moments.covariance.rows();
  // A regression's residual also holds the part of a band's signal that the others cannot predict. The second round
  // takes that out, as a step of factor analysis does.
  std::vector<double> shares(bands, 1);
  Signal signal{{}, std::vector<double>(bands)};
  std::vector<double> weights(bands);
  double floor = 1;
  for (int round = 0; round < 2; ++round) {
    for (Index i = 0; i < bands; ++i) weights[i] = std::sqrt(noise.snr[i] / (shares[i] * moments.covariance(i, i)));
    auto whitened = moments.covariance;
    for (Index i = 0; i < bands; ++i) {
      for (Index j = 0; j < bands; ++j) whitened(i, j) *= weights[i] * weights[j];
    }
    const linalg::SymmetricEigen eigen(std::move(whitened));
    const auto& values = eigen.values();
    const Index count = above_noise(values, moments.pixels);
    if (count == 0) return {};
    signal.axes = eigen.leading_vectors(count);
    floor = std::reduce(values.begin() + count, values.end()) / static_cast<double>(bands - count);
    signal.variances.clear();
    for (Index k = 0; k < count; ++k) signal.variances.push_back(values[k] / floor);
    for (Index i = 0; i < bands; ++i) {
      for (Index k = 0; k < count; ++k) shares[i] -= std::pow(signal.axes(k, i), 2) * (1 - floor / values[k]);
      shares[i] = std::max(shares[i], 0.05);
    }
  }
  for (Index i = 0; i < bands; ++i) {
    signal.noise_variances[i] = floor / (weights[i] * weights[i]);
    for (Index k = 0; k < signal.axes.rows(); ++k) signal.axes(k, i) *= weights[i] / std::sqrt(floor);
  }
  return signal;
}

/// How many of the components remain without those that uneven noise, or rounding, could have made.
Index without_artefacts(const Signal& signal, bool is_only_rounded) {
  constexpr double max_uneven_noise = 2;
  constexpr double min_gap = 20;
  const auto& variances = signal.variances;
  // The pure pixels of a material all round alike, and so their errors add up over the bands.
  const double limit = is_only_rounded ? static_cast<double>(signal.axes.columns()) : max_uneven_noise;
  const Index strong = std::ranges::count_if(variances, [&](double variance) { return variance > limit; });
  const bool stand_apart =
      strong > 0 && strong < std::ssize(variances) && variances[strong - 1] > min_gap * variances[strong];
  return stand_apart ? strong : std::ssize(variances);
}

/// Whether one of the components is only brightness: black lies in the plane of the pixels, yet none is nearly black,
/// as those of a dark material would be.
bool includes_brightness(const Signal& signal, const Moments& moments, const Matrix& sample) {
  constexpr double min_telling_variance = 10;
  constexpr double max_power_off_plane = 1e-4;
  constexpr double max_power_of_dark = 0.04;
  if (signal.variances.back() < min_telling_variance) return false;
  for (Index pixel = 0; pixel < sample.rows(); ++pixel) {
    if (dot(sample.row(pixel), sample.row(pixel)) < max_power_of_dark * dot(moments.mean, moments.mean)) return false;
  }
  double power = 0;
  for (std::size_t band = 0; band < moments.mean.size(); ++band)
    power += std::pow(moments.mean[band], 2) / signal.noise_variances[band];
  // Noise tilts each axis, by an angle whose square is about bands / (pixels * variance).
  const double tilt = 2 * static_cast<double>(moments.mean.size()) / static_cast<double>(moments.pixels);
  double in_plane = 0;
  for (Index k = 0; k < signal.axes.rows(); ++k)
    in_plane += std::pow(dot(signal.axes.row(k), moments.mean), 2) * (1 + tilt / signal.variances[k]);
  return power > min_telling_variance && power - in_plane < max_power_off_plane * power;
}

/// Turns (row, point) homogeneous coordinates into abundances of the largest simplex whose corners are among the first
/// `pixels` points. This is Winter's N-FINDR: a pivot makes a pixel a corner, and multiplies the volume by its value.
void to_abundances(Matrix& points, Index pixels) {
  constexpr int sweeps = 4;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (Index corner = 0; corner < points.rows(); ++corner) {
      const auto own = points.row(corner);
      const Index pixel =
          std::ranges::max_element(own.first(pixels), {}, [](double value) { return std::abs(value); }) - own.begin();
      const double pivot = own[pixel];
      if (pivot == 0 || (sweep > 0 && std::abs(pivot) < 1.001)) continue;
      for (double& value : own) value /= pivot;
      for (Index other = 0; other < points.rows(); ++other) {
        const auto row = points.row(other);
        const double factor = other == corner ? 0 : row[pixel];
        for (std::size_t i = 0; i < row.size(); ++i) row[i] -= factor * own[i];
      }
    }
  }
}

/// How the pixels lie in a simplex.
struct Spread {
  double overshoot = HUGE_VAL;
  double evenness = 0;

  [[nodiscard]] bool is_enclosed() const { return overshoot < max_mean_overshoot; }
  /// Components of noise, such as a denoised product retains, also deal the pixels evenly. So the `main` ones, which
  /// hold nearly all of the variance, must be many.
  [[nodiscard]] bool is_even(Index main, Index components) const {
    return evenness > min_evenness && 2 * main >= components;
  }
};

/// For the simplex with one corner more than there are `axes`, along which the pixels' noise is `noise`.
Spread spread_in_simplex(const Matrix& axes, double noise, const Moments& moments, const Matrix& sample) {
  const Index components = axes.rows();
  const Index corners = components + 1;
  const Index pixels = sample.rows();
  if (pixels < 4 * corners) return {};
  // A step of the noise's size along each axis follows the pixels, and shows what it does to each abundance.
  Matrix points(corners, pixels + components);
  const auto projected = linalg::multiply(sample, axes.transposed());
  for (Index k = 0; k < components; ++k) {
    const double centre = dot(axes.row(k), moments.mean);
    for (Index pixel = 0; pixel < pixels; ++pixel) points(k, pixel) = projected(pixel, k) - centre;
    points(k, pixels + k) = noise;
  }
  std::ranges::fill(points.row(components).first(pixels), 1);
  to_abundances(points, pixels);

  double overshoot = 0;
  std::vector<Index> main_corner(pixels);
  for (Index corner = 0; corner < corners; ++corner) {
    const auto steps = points.row(corner).last(components);
    const double tolerance = 2 * std::sqrt(dot(steps, steps));
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      overshoot += std::max(0.0, -points(corner, pixel) - tolerance) / static_cast<double>(pixels * corners);
      if (points(corner, pixel) > points(main_corner[pixel], pixel)) main_corner[pixel] = corner;
    }
  }
  std::vector<double> shares(corners);
  for (const Index corner : main_corner) shares[corner] += 1 / static_cast<double>(pixels);
  return {overshoot, 1 / (dot(shares, shares) * static_cast<double>(corners))};
}

Index main_components(Matrix covariance, const std::vector<double>& noise_variances) {
  for (Index band = 0; band < std::ssize(noise_variances); ++band) covariance(band, band) -= noise_variances[band];
  const linalg::SymmetricEigen eigen(std::move(covariance));
  const auto& values = eigen.values();
  double left = signal_variance_share * std::reduce(values.begin(), values.end());
  Index count = 0;
  while (left > 0 && count < std::ssize(values)) left -= values[count++];
  return count;
}

}  // namespace

Index count_materials(const Cube& cube, const Moments& moments, const BandNoise& noise, const Matrix& sample) {
  const Index bands = std::ssize(moments.bands);
  const Index independent = std::ssize(noise.independent);
  const bool is_noiseless = 2 * independent < bands && independent < max_noiseless_components;
  if (is_noiseless || independent < min_bands_for_noise) {
    const Index main = main_components(moments.covariance, {});
    Matrix axes(independent, bands);
    for (Index k = 0; k < independent; ++k) axes(k, noise.independent[k]) = 1;
    const auto spread = is_noiseless ? spread_in_simplex(axes, 0, moments, sample) : Spread{};
    return (spread.is_enclosed() || spread.is_even(main, independent) ? independent : main) + 1;
  }

  const auto regressed = on_bands(moments, noise.independent);
  auto signal = separate_from_noise(regressed, noise);
  if (signal.variances.empty()) return 0;
  const Index components = without_artefacts(signal, is_only_rounding(cube, moments, noise));
  signal.axes = signal.axes.select_rows(first_indices(components));
  signal.variances.resize(components);
  const auto some_bands = independent < bands ? sample.select_columns(noise.independent) : Matrix();
  const auto& pixels = independent < bands ? some_bands : sample;
  if (const auto spread = spread_in_simplex(signal.axes, 1, regressed, pixels); !spread.is_enclosed()) {
    const Index main = main_components(regressed.covariance, signal.noise_variances);
    if (main < components && !spread.is_even(main, components)) return main + 1;
  }
  return includes_brightness(signal, regressed, pixels) ? components : components + 1;
}

std::vector<double> residual_by_count(const Moments& moments, const Eigensystems& eigen) {
  const auto& with_mean = eigen.correlation.values();
  const double power = std::reduce(with_mean.begin(), with_mean.end());
  const auto pixels = static_cast<double>(moments.pixels);
  // Mixtures of p endmembers that sum to one span p - 1 components.
  std::vector<double> residuals(eigen.covariance.values().size());
  double lost = 0;
  for (Index count = std::ssize(residuals); count > 0; --count) {
    lost += eigen.covariance.values()[count - 1] * (pixels - 1) / pixels;
    residuals[count - 1] = std::sqrt(std::max(lost, 0.0) / power);
  }
  return residuals;
}

}  // namespace tessera::hsi
