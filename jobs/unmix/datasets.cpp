#include "jobs/unmix/datasets.hpp"

#include <cmath>

namespace tessera {

Dimension add_bands(engine::Result& file, const Cube& cube, const std::vector<Index>& bands) {
  Dimension band{"band", std::ssize(bands)};
  file.add({"band", {band}, "position of the band in the file", ""}, bands);
  file.add({"wavelength", {band}, "centre wavelength", cube.wavelength_units},
           cube.wavelengths.empty() ? std::vector<double>(bands.size(), NAN) : select(cube.wavelengths, bands));
  if (!cube.widths.empty())
    file.add({"fwhm", {band}, "full width at half maximum", cube.wavelength_units}, select(cube.widths, bands));
  return band;
}

Dimension add_statistics(engine::Result& file, const Dimension& band, const hsi::Statistics& statistics,
                         const hsi::StatisticsSettings& settings, const std::vector<Index>& selected) {
  const auto& moments = statistics.moments;
  // xarray cannot use one dimension twice in an array.
  const Dimension band2{"band2", band.size};
  file.add({"band2", {band2}, "position of the band in the file", ""}, moments.bands);
  file.add({"mean", {band}, "mean of the scaled values"}, moments.mean);
  file.add({"covariance", {band, band2}, "covariance of the scaled values, with divisor N-1"},
           moments.covariance.values());

  const Dimension false_alarm{"false_alarm", std::ssize(settings.false_alarms)};
  file.add({"false_alarm", {false_alarm}, "false-alarm rate"}, settings.false_alarms);
  file.add({"virtual_dimensionality", {false_alarm}, "estimated number of signal sources"}, statistics.dimensionality);
  const Dimension count{"count", std::ssize(statistics.residual_by_count)};
  auto counts = first_indices(count.size + 1);
  file.add({"count", {count}, "number of endmembers", ""}, std::span<const Index>(counts).subspan(1));
  file.add({"residual_by_count", {count}, "least RMS residual of so many endmembers, over the RMS of the pixels"},
           statistics.residual_by_count);
  file.add({"band_priority", {band}, "score under the ranking criterion"}, statistics.priority);
  auto ranked = file.add_counting_dimension("selected_band", std::ssize(selected), "rank of the band, from the best");
  file.add({"selected_bands", {ranked}, "position of the band in the file", ""}, selected);
  return ranked;
}

Dimension add_endmembers(engine::Result& file, const Dimension& band, const Matrix& spectra,
                         const std::vector<std::string>& names) {
  auto endmember = file.add_counting_dimension("endmember", spectra.rows(), "number of the endmember");
  file.add({"endmembers", {endmember, band}, "spectrum in scaled units"}, spectra.values());
  if (!names.empty()) file.add({"endmember_name", {endmember}, "name of the endmember", ""}, names);
  return endmember;
}

void add_lookup(engine::Result& file, const io::MapLookup& lookup) {
  const std::vector cells = {file.add_counting_dimension("map_row", lookup.lines, "row of the map grid"),
                             file.add_counting_dimension("map_column", lookup.samples, "column of the map grid")};
  file.add_grid_mapping("lookup/crs", lookup.grid);
  file.add({"lookup/line", cells, "line of the pixel that shows this cell", ""}, lookup.read(true));
  file.add({"lookup/sample", cells, "sample of the pixel that shows this cell", ""}, lookup.read(false));
}

ArraySpec abundances_spec(const Dimension& endmember, const Dimension& y, const Dimension& x) {
  return {"abundances", {endmember, y, x}, "fraction of the pixel"};
}

}  // namespace tessera
