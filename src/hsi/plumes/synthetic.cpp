#include "hsi/plumes/synthetic.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace tessera::hsi::plumes {
namespace {

/// The items of random streams, beyond those of the scene's own pixels.
constexpr Index gain_items = Index{1} << 56;
constexpr Index noise_items = Index{2} << 56;
constexpr double gain_deviation = 0.01;

/// Of white ground under a black body of the Sun's size and heat, 45 degrees high, and the air's carbon dioxide.
double sunlit_radiance(double wavelength_nm) {
  const double micrometres = wavelength_nm / 1000;
  const auto band = [&](double centre_nm, double depth) {
    constexpr double width_nm = 13;
    return depth * std::exp(-std::pow((wavelength_nm - centre_nm) / width_nm, 2));
  };
  return 182 * std::exp(-band(2010, 2) - band(2060, 0.6)) / (std::pow(micrometres, 5) * std::expm1(2.49 / micrometres));
}

}  // namespace

SyntheticRadiance::SyntheticRadiance(const GasTable& table, const SensorBands& bands, std::vector<BandNoiseModel> noise,
                                     const Settings& settings)
    : settings_(settings),
      concentrations_(table.concentrations.empty() ? std::vector{0.0, 1.0} : table.concentrations),
      log_radiances_(std::ssize(concentrations_), std::ssize(bands.centres_nm)),
      responses_(settings.samples, std::ssize(bands.centres_nm)),
      noise_(std::move(noise)) {
  const auto values = on_bands(table, bands);
  const auto absorption = unit_absorption(table, bands);
  for (Index band = 0; band < values.columns(); ++band) {
    const bool is_covered = !std::isnan(absorption[band]);
    for (Index row = 0; row < log_radiances_.rows(); ++row) {
      log_radiances_(row, band) = is_covered && !table.concentrations.empty()
                                      ? std::log(values(row, band))
                                      : std::log(sunlit_radiance(bands.centres_nm[band])) +
                                            (is_covered ? absorption[band] * concentrations_[row] : 0);
    }
  }
  for (Index column = 0; column < settings.samples; ++column) {
    Random random(settings.seed, Purpose::synth_pixel, gain_items + column);
    for (Index band = 0; band < values.columns(); ++band)
      responses_(column, band) = std::exp(log_radiances_(0, band)) * (1 + gain_deviation * random.normal());
  }
}

double SyntheticRadiance::concentration(Index pixel) const {
  const Index line = pixel / settings_.samples - settings_.lines / 2;
  const Index downwind = pixel % settings_.samples - settings_.samples / 4;
  if (downwind < 0) return 0;
  const double widening = 1 + 14 * static_cast<double>(downwind) / static_cast<double>(settings_.samples);
  const double deviation = std::max(1.0, static_cast<double>(settings_.lines) / 400) * widening;
  const double share = std::exp(-std::pow(static_cast<double>(line) / deviation, 2) / 2) / widening;
  return share < 0.125 ? 0 : share * settings_.peak;
}

void SyntheticRadiance::measure(Index pixel, std::span<double> spectrum) const {
  const double amount = concentration(pixel);
  const Index row =
      std::upper_bound(concentrations_.begin() + 1, concentrations_.end() - 1, amount) - concentrations_.begin() - 1;
  const double onward = (amount - concentrations_[row]) / (concentrations_[row + 1] - concentrations_[row]);
  Random random(settings_.seed, Purpose::synth_pixel, noise_items + pixel);
  for (Index band = 0; band < std::ssize(spectrum); ++band) {
    double& value = spectrum[band];
    value *= responses_(pixel % settings_.samples, band);
    if (amount > 0)
      value *= std::exp(std::lerp(log_radiances_(row, band), log_radiances_(row + 1, band), onward) -
                        log_radiances_(0, band));
    if (!noise_.empty()) value += noise_at(noise_[band], value) * random.normal();
  }
}

double SyntheticRadiance::max_radiance() const { return std::ranges::max(responses_.values()); }

}  // namespace tessera::hsi::plumes
