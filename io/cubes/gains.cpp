#include "io/cubes/gains.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tessera::io {
namespace {

void spread_over_bands(std::vector<double>& values, Index bands, double neutral, const char* kind) {
  if (values.size() <= 1) values.assign(bands, values.empty() ? neutral : double{values.front()});
  if (std::ssize(values) != bands)
    throw InputError(fmt::format("lists {} {}s for {} bands", values.size(), kind, bands));
  for (const double value : values) {
    if (!(std::abs(value) < 1e100)) throw InputError(fmt::format("a band's {} is {}", kind, value));
  }
}

}  // namespace

void set_gains(Cube& cube, std::vector<double> gains, std::vector<double> offsets) {
  const Index bands = cube.layout.bands;
  spread_over_bands(gains, bands, 1, "gain");
  spread_over_bands(offsets, bands, 0, "offset");
  const auto in_use = std::ranges::find_if(gains, [](double gain) { return gain != 0; });
  const double gain = in_use == gains.end() ? 0 : *in_use;
  for (Index band = 0; gain != 0 && band < bands; ++band) {
    if (gains[band] != 0) continue;
    cube.flagged_bands.push_back(band);
    gains[band] = gain;
  }
  if (gain < 0 || std::ranges::count(gains, gain) < bands || (gain > 0 && std::ranges::count(offsets, 0) < bands)) {
    cube.gains = std::move(gains);
    cube.offsets = std::move(offsets);
    return;
  }
  cube.gains.clear();
  cube.offsets.clear();
  // A gain of 0.0001, in single precision too, stands for exactly 10,000.
  const double whole = std::round(1 / gain);
  cube.scale *= gain == 0 ? 0 : std::abs(whole * gain - 1) < 1e-7 ? whole : 1 / gain;
}

}  // namespace tessera::io
