#include "hsi/plumes/spectra.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.hpp"

namespace tessera::hsi::plumes {
namespace {

/// A place between two entries of a table. `onward` lies outside 0 to 1 beyond its ends.
struct Between {
  Index first;
  double onward;

  Between(const std::vector<double>& wavelengths, double wavelength)
      : first(std::upper_bound(wavelengths.begin() + 1, wavelengths.end() - 1, wavelength) - wavelengths.begin() - 1),
        onward((wavelength - wavelengths[first]) / (wavelengths[first + 1] - wavelengths[first])) {}

  [[nodiscard]] double mix(double one, double next) const { return std::lerp(one, next, std::clamp(onward, 0.0, 1.0)); }
};

}  // namespace

std::vector<double> band_spacings(const std::vector<double>& centres_nm) {
  std::vector<double> spacings(centres_nm.size(), HUGE_VAL);
  for (std::size_t i = 1; i < centres_nm.size(); ++i) {
    spacings[i] = std::abs(centres_nm[i] - centres_nm[i - 1]);
    spacings[i - 1] = std::min(spacings[i - 1], spacings[i]);
  }
  return spacings;
}

Matrix on_bands(const GasTable& table, const SensorBands& bands) {
  // A response is below 1e-13 beyond so many standard deviations.
  constexpr double reach = 8;
  constexpr double min_entries_in_width = 3;
  const auto& wavelengths = table.wavelengths_nm;
  Matrix values(table.values.rows(), std::ssize(bands.centres_nm));
  for (Index band = 0; band < values.columns(); ++band) {
    const double centre = bands.centres_nm[band];
    const double width = bands.widths_nm[band];
    const Between place(wavelengths, centre);
    const double step = wavelengths[place.first + 1] - wavelengths[place.first];
    const bool is_resolved = step * min_entries_in_width <= width;
    const double to_entry = step * std::min(std::abs(place.onward), std::abs(place.onward - 1));
    const bool is_covered = is_resolved ? centre - width >= wavelengths.front() && centre + width <= wavelengths.back()
                                        : to_entry <= (place.onward < 0 || place.onward > 1 ? width / 4 : 2 * width);
    if (!is_covered || !is_resolved) {
      for (Index row = 0; row < values.rows(); ++row)
        values(row, band) =
            is_covered ? place.mix(table.values(row, place.first), table.values(row, place.first + 1)) : NAN;
      continue;
    }
    const double deviation = width / std::sqrt(8 * std::numbers::ln2);
    double total = 0;
    Index i =
        std::lower_bound(wavelengths.begin(), wavelengths.end(), centre - reach * deviation) - wavelengths.begin();
    for (; i < std::ssize(wavelengths) && wavelengths[i] <= centre + reach * deviation; ++i) {
      const double response = std::exp(-std::pow((wavelengths[i] - centre) / deviation, 2) / 2);
      total += response;
      for (Index row = 0; row < values.rows(); ++row) values(row, band) += response * table.values(row, i);
    }
    for (Index row = 0; row < values.rows(); ++row) values(row, band) /= total;
  }
  return values;
}

std::vector<double> unit_absorption(const GasTable& table, const SensorBands& bands) {
  const auto values = on_bands(table, bands);
  const auto& amounts = table.concentrations;
  if (amounts.empty()) return {values.values().begin(), values.values().end()};
  const double mean = std::accumulate(amounts.begin(), amounts.end(), 0.0) / static_cast<double>(amounts.size());
  std::vector<double> slopes(values.columns());
  for (Index band = 0; band < values.columns(); ++band) {
    double squares = 0;
    for (Index row = 0; row < values.rows(); ++row) {
      slopes[band] += (amounts[row] - mean) * std::log(values(row, band) / values(0, band));
      squares += std::pow(amounts[row] - mean, 2);
    }
    slopes[band] = std::isfinite(slopes[band]) ? slopes[band] / squares : NAN;
  }
  return slopes;
}

bool is_in_methane_window(double wavelength_nm) {
  const auto within = [&](double min, double max) { return wavelength_nm >= min && wavelength_nm <= max; };
  return within(500, 1340) || within(1500, 1790) || within(1950, 2450);
}

bool is_surface_reflectance(const std::vector<double>& wavelengths_nm, const std::vector<double>& mean) {
  // The band holds 0.6 of the window's radiance, and 0.75 at a resolution of 20 nm. Reflectances give 0.92 and more.
  constexpr double max_radiance_ratio = 0.88;
  // Wider bands blur the two together.
  if (std::ranges::count_if(wavelengths_nm, [](double nm) { return nm >= 2052 && nm <= 2092; }) < 3) return false;
  const auto mean_near = [&](double centre_nm) {
    constexpr double reach_nm = 8;
    double sum = 0;
    double count = 0;
    for (std::size_t band = 0; band < mean.size(); ++band) {
      if (std::abs(wavelengths_nm[band] - centre_nm) > reach_nm) continue;
      sum += mean[band];
      ++count;
    }
    return count > 0 ? sum / count : NAN;
  };
  const double in_window = mean_near(2084);
  return in_window > 0 && mean_near(2060) > max_radiance_ratio * in_window;
}

double noise_at(const BandNoiseModel& model, double radiance) {
  return std::abs(std::sqrt(std::max(model.floor + model.slope * radiance, 0.0)) + model.offset);
}

std::vector<BandNoiseModel> on_bands(const NoiseTable& table, const std::vector<double>& centres_nm) {
  std::vector<BandNoiseModel> models;
  for (const double centre : centres_nm) {
    const Between place(table.wavelengths_nm, centre);
    if (place.onward < -1 || place.onward > 2) {
      throw InputError(fmt::format("goes from {:.0f} to {:.0f} nm, but a band at {:.0f} nm is used",
                                   table.wavelengths_nm.front(), table.wavelengths_nm.back(), centre));
    }
    const auto& one = table.models[place.first];
    const auto& next = table.models[place.first + 1];
    models.push_back(
        {place.mix(one.floor, next.floor), place.mix(one.slope, next.slope), place.mix(one.offset, next.offset)});
  }
  return models;
}

}  // namespace tessera::hsi::plumes
