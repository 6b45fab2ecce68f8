#include "hsi/spectra_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tessera::hsi {
namespace {

/// Residuals as shares of the signal. Laboratory spectra of a scene's materials leave well under the first.
constexpr double max_residual_of_like_shapes = 0.25;
constexpr double max_useful_residual = 0.35;
/// Scaling on our own needs a closer fit: over the visible bands alone, radiance leaves only about 0.15.
constexpr double max_residual_for_scaling = 0.1;
/// Light, grain size and normalisation change a material's brightness by up to this factor.
constexpr double max_brightness_ratio = 8;
/// A scale is plain if it brings the spectra within this factor of the pixels.
constexpr double max_ratio_after_scaling = 3;

bool is_within(double ratio, double factor) { return ratio > 1 / factor && ratio < factor; }

bool is_black(std::span<const double> spectrum) { return dot(spectrum, spectrum) == 0; }

/// With the brightness left free, so that only the shapes count.
Fit fit_shapes(Unmixer& unmixer, const Matrix& spectra, const std::vector<Index>& kept) {
  auto lit = first_indices(spectra.rows());
  std::erase_if(lit, [&](Index row) { return is_black(spectra.row(row)); });
  return lit.empty() ? Fit{} : unmixer.fit(spectra.select_rows(lit), kept, Constraint::nnls);
}

}  // namespace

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
  const double plain = unmixer.fit(spectra, kept, Constraint::fcls).relative_residual;
  if (plain < negligible_residual) return std::nullopt;
  const double scaled = fit_shapes(unmixer, spectra, kept).relative_residual;
  if (plain < min_gain * scaled) return std::nullopt;
  const double shaded = unmixer.fit(with_shade(spectra), kept, Constraint::fcls).relative_residual;
  return fmt::format(
      "the materials' brightness varies, and the abundances take that for mixing: the residual is {:.1f}% of the "
      "signal, but would be {:.1f}% with --constraint scaled{}",
      100 * plain, 100 * scaled,
      plain < min_gain * shaded ? "" : fmt::format(", and {:.1f}% with --shade", 100 * shaded));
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
