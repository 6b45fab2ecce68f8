#include "hsi/spectra_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tessera::hsi {
namespace {

/// Residuals as shares of the signal. Laboratory spectra of a scene's materials leave well under the first.
constexpr double max_residual_of_like_shapes = 0.25;
constexpr double max_useful_residual = 0.35;
/// Scaling on our own needs a closer fit.
constexpr double max_residual_for_scaling = 0.1;
/// Light, grain size and normalisation change a material's brightness by up to this factor.
constexpr double max_brightness_ratio = 8;
/// A scale is plain if it brings the spectra within this factor of the pixels.
constexpr double max_ratio_after_scaling = 3;

/// Oxygen's A band, at a resolution of 10 nm, leaves less than this share of a radiance.
constexpr double max_oxygen_share = 0.8;

bool is_within(double ratio, double factor) { return ratio > 1 / factor && ratio < factor; }

bool is_black(std::span<const double> spectrum) { return dot(spectrum, spectrum) == 0; }

/// With the brightness left free, so that only the shapes count.
Fit fit_shapes(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept) {
  auto lit = first_indices(spectra.rows());
  std::erase_if(lit, [&](Index row) { return is_black(spectra.row(row)); });
  return lit.empty() ? Fit{} : unmixer.fit(spectra.select_rows(lit), kept, Constraint::nnls);
}

/// The shape of a black body's spectrum at the sun's temperature.
double sunlight(double nm) { return 1 / (std::pow(nm / 500, 5) * std::expm1(2480 / nm)); }

/// Roughly what clear air lets through below 900 nm, where oxygen and water vapour absorb and the sun is weak in
/// violet.
double transmittance(double nm) {
  const auto dip = [nm](double centre, double width) { return std::exp(-std::pow((nm - centre) / width, 2)); };
  return 1 - 0.35 * dip(762, 5) - 0.15 * dip(722, 8) - 0.18 * dip(820, 8) - 0.3 * dip(380, 50);
}

/// The lowest value in oxygen's A band, as a share of the line between its shoulders. NaN if the bands miss those.
double oxygen_share(std::span<const double> spectrum, const std::vector<double>& nm) {
  const auto mean_within = [&](double from, double to) {
    std::array<double, 3> sums{};
    for (std::size_t i = 0; i < nm.size(); ++i) {
      if (nm[i] > from && nm[i] < to) sums = {sums[0] + nm[i], sums[1] + spectrum[i], sums[2] + 1};
    }
    return std::pair{sums[0] / sums[2], sums[1] / sums[2]};
  };
  const auto [left_nm, left] = mean_within(738, 755);
  const auto [right_nm, right] = mean_within(772, 790);
  double share = NAN;
  for (std::size_t i = 0; i < nm.size(); ++i) {
    if (nm[i] > 755 && nm[i] < 770)
      share = std::fmin(share, spectrum[i] / std::lerp(left, right, (nm[i] - left_nm) / (right_nm - left_nm)));
  }
  return share;
}

}  // namespace

std::optional<std::string> other_quantity(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept,
                                          std::vector<double> wavelengths_nm) {
  // From 400 to 900 nm, sunlight has no deep gaps, so reflectances leave only 7% to 20% of a radiance. What tells them
  // apart is that they fit better once they are lit; a reflectance cube they then fit worse, by a fifth or more.
  constexpr double min_suspect_residual = 0.04;
  const auto plain = fit_shapes(unmixer, spectra, kept);
  if (plain.relative_residual < min_suspect_residual) return std::nullopt;
  const bool has_wavelengths = !wavelengths_nm.empty();
  for (const Index band : has_wavelengths ? std::vector<Index>{} : kept)
    wavelengths_nm.push_back(400 +
                             500 * static_cast<double>(band) / static_cast<double>(std::max<Index>(1, kept.back())));
  const auto gain_with = [&](const auto& light) {
    auto lit = spectra;
    for (Index band = 0; band < lit.columns(); ++band) {
      const double factor = light(wavelengths_nm[band]);
      for (Index row = 0; row < lit.rows(); ++row) lit(row, band) *= factor;
    }
    return plain.relative_residual / fit_shapes(unmixer, lit, kept).relative_residual;
  };
  const auto daylight = [](double nm) { return sunlight(nm) * transmittance(nm); };

  // Other units, or oxygen's line on one side alone, make less of a gain enough.
  std::vector<double> mean(kept.size());
  for (Index row = 0; row < spectra.rows(); ++row)
    std::ranges::transform(mean, spectra.row(row), mean.begin(), std::plus{});
  const double in_spectra = has_wavelengths ? oxygen_share(mean, wavelengths_nm) : NAN;
  const double in_cube = oxygen_share(select(unmixer.moments().mean, kept), wavelengths_nm);
  const auto min_gain = [&](double oxygen, double of_other_units, double otherwise) {
    return oxygen < max_oxygen_share
               ? 0.8
               : (is_within(plain.abundance_sum, max_brightness_ratio) ? otherwise : of_other_units);
  };
  const auto finding = [](const char* of_spectra, const char* of_cube) {
    return fmt::format(
        "the spectra seem to be {} and the cube {}: its pixels differ from them as by the colour of daylight",
        of_spectra, of_cube);
  };
  const double lit = std::max(gain_with(sunlight), has_wavelengths ? gain_with(daylight) : 0);
  if (lit > min_gain(in_cube / in_spectra, 1.08, has_wavelengths ? 1.3 : 1.5))
    return finding("reflectance", "radiance");
  if (gain_with([](double nm) { return 1 / sunlight(nm); }) > min_gain(in_spectra / in_cube, 1.5, 2))
    return finding("radiance", "reflectance");
  return std::nullopt;
}

std::optional<std::string> other_quantity(const Matrix& spectra, std::span<const double> cube_mean,
                                          const std::vector<double>& wavelengths_nm) {
  std::vector<double> shares;
  for (Index row = 0; row < spectra.rows(); ++row) {
    if (const double share = oxygen_share(spectra.row(row), wavelengths_nm); share > 0) shares.push_back(share);
  }
  const double in_cube = oxygen_share(cube_mean, wavelengths_nm);
  if (shares.empty() || !(in_cube > 0)) return std::nullopt;
  std::ranges::sort(shares);
  // A peak, as an atmospheric correction may leave, is no sign of radiance on the other side.
  const double ratio = std::min(1.0, in_cube) / std::min(1.0, shares[shares.size() / 2]);
  if (is_within(ratio, 1 / max_oxygen_share)) return std::nullopt;
  return ratio < 1
             ? "the spectra seem to be reflectance and the cube radiance: only the cube has oxygen's band at 762 nm"
             : "the spectra seem to be radiance and the cube reflectance: only they have oxygen's band at 762 nm";
}

double plain_scale(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept) {
  const auto [residual, sum] = fit_shapes(unmixer, spectra, kept);
  if (residual > max_residual_for_scaling) return 1;
  // Dark water is a hundredth as bright as a library of bright minerals, in the same units.
  const double peak = std::ranges::max(spectra.values());
  if (std::max(peak, peak * sum) < max_reflectance) return 1;
  for (const double scale : {1e-4, 1e-2, 1e2, 1e4}) {
    if (is_within(sum * scale, max_ratio_after_scaling)) return scale;
  }
  return 1;
}

void refuse_if_foreign(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint) {
  const auto shapes = fit_shapes(unmixer, spectra, kept);
  const bool shapes_fit = shapes.relative_residual <= max_residual_of_like_shapes;
  auto directions = spectra;
  const double brightest = std::ranges::max(normalise_rows(directions)) /
                           (unmixer.brightness(kept) * std::sqrt(static_cast<double>(kept.size())));
  // One spectrum in the cube's units gives a likely sum, even if the others are in percent.
  const bool some_are_too_bright =
      is_within(shapes.abundance_sum, max_brightness_ratio) && brightest > 4 * max_brightness_ratio;
  const double ratio = some_are_too_bright ? brightest : 1 / shapes.abundance_sum;
  const bool scale_fits = is_within(ratio, max_brightness_ratio);
  if (shapes_fit && scale_fits) return;
  const double residual = unmixer.fit(spectra, kept, constraint).relative_residual;
  // Unconstrained abundances may be negative, and then their sum says nothing of the scale.
  if (residual <= max_useful_residual && (shapes_fit || scale_fits || constraint == Constraint::ucls)) return;
  if (shapes_fit) {
    throw InputError(fmt::format(
        "the spectra have the pixels' shapes, but {3}are {0:.3g} times as bright, and leave a residual of {1:.0f}% of "
        "the "
        "signal. Is one radiance and the other reflectance? If only their units differ from the cube's, give the "
        "factor, as in "
        "--library-scale {2:g}; if the scene is just dark, use --shade or --constraint scaled",
        ratio, 100 * residual, std::pow(10, std::round(std::log10(ratio))), some_are_too_bright ? "some " : ""));
  }
  throw InputError(fmt::format(
      "the spectra do not describe this cube: at any brightness they leave a residual of {:.0f}% of the signal. {}",
      100 * shapes.relative_residual,
      scale_fits ? "Do they lack its main materials, lie on other bands, or is one radiance and the other reflectance?"
                 : "Their values are of another size too, so is one radiance and the other reflectance?"));
}

std::optional<std::string> better_model(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept) {
  constexpr double min_gain = 2;
  constexpr double negligible_residual = 0.01;
  // A nearly black material, such as clear water, already takes up shadow. With the sum left free, any amount of it
  // would fit any pixel, and it would spread over the scene.
  constexpr double min_brightness_share = 0.05;
  auto directions = spectra;
  const auto [darkest, brightest] = std::ranges::minmax(normalise_rows(directions));
  if (darkest < min_brightness_share * brightest) return std::nullopt;
  const double plain = unmixer.fit(spectra, kept, Constraint::fcls).relative_residual;
  if (plain < negligible_residual) return std::nullopt;
  // An exact fit would make the gain infinite.
  constexpr double min_residual = 1e-4;
  const double scaled = std::max(min_residual, fit_shapes(unmixer, spectra, kept).relative_residual);
  if (plain < min_gain * scaled) return std::nullopt;
  const double shaded =
      std::max(min_residual, unmixer.fit(with_shade(spectra), kept, Constraint::fcls).relative_residual);
  return fmt::format(
      "the materials' brightness varies, as with shadow or slope, and the abundances take that for mixing. Unless "
      "brightness is what tells your materials apart, run with --constraint scaled, which leaves {:.1f} times less "
      "residual{}",
      plain / scaled,
      plain < min_gain * shaded ? "" : fmt::format(", or with --shade ({:.1f} times less)", plain / shaded));
}

Matrix with_shade(const Matrix& spectra) {
  Matrix shaded(spectra.rows() + 1, spectra.columns());
  std::ranges::copy(spectra.values(), shaded.values().begin());
  return shaded;
}

bool has_shade(const Matrix& spectra) {
  return std::ranges::any_of(first_indices(spectra.rows()), [&](Index row) { return is_black(spectra.row(row)); });
}

}  // namespace tessera::hsi
