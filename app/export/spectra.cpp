#include <fmt/format.h>

#include <cmath>

#include "app/export/export.hpp"
#include "io/cubes/envi_writer.hpp"
#include "io/export/maps.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera {
namespace {

struct Endmembers {
  explicit Endmembers(const Export& run) {
    if (!run.result.has("endmembers"))
      throw InputError(fmt::format("{}: has no endmembers, since its job stopped before them", run.source.string()));
    names = io::endmember_names(run.result);
    bands = run.result.indices("band", {io::any_extent});
    values = run.result.doubles("endmembers", {std::ssize(names), std::ssize(bands)});
    wavelengths_nm = io::in_nanometres(run.result.doubles("wavelength", {std::ssize(bands)}));
    std::erase_if(wavelengths_nm, [](double value) { return std::isnan(value); });
  }

  std::vector<std::string> names;
  std::vector<Index> bands;
  std::vector<double> wavelengths_nm;
  std::vector<double> values;
};

void write_library(const Export& run) {
  Endmembers spectra(run);
  std::ranges::transform(spectra.names, spectra.names.begin(), io::envi_item);
  const CubeLayout layout{std::ssize(spectra.names), std::ssize(spectra.bands), 1, SampleType::float64};
  run.files.write(run.output,
                  {reinterpret_cast<const char*>(spectra.values.data()), spectra.values.size() * sizeof(double)});
  run.files.write(
      Path(run.output).replace_extension(".hdr"),
      io::envi_header_text({layout, "bsq", 1, spectra.wavelengths_nm, "Exported by tessera", "ENVI Spectral Library"}) +
          fmt::format("spectra names = {{\n {}}}\n", fmt::join(spectra.names, ",\n ")));
}

void write_table(const Export& run) {
  const Endmembers spectra(run);
  const bool has_wavelengths = spectra.wavelengths_nm.size() == spectra.bands.size();
  auto row = spectra.names;
  row.insert(row.begin(), has_wavelengths ? "wavelength (nm)" : "band");
  auto text = io::csv_row(row);
  for (std::size_t band = 0; band < spectra.bands.size(); ++band) {
    row.front() =
        has_wavelengths ? fmt::format("{}", spectra.wavelengths_nm[band]) : std::to_string(spectra.bands[band]);
    for (std::size_t e = 0; e < spectra.names.size(); ++e)
      row[e + 1] = fmt::format("{}", spectra.values[e * spectra.bands.size() + band]);
    text += io::csv_row(row);
  }
  run.files.write(run.output, text);
}

}  // namespace

std::vector<Exporter> spectra_exporters() {
  const std::vector<std::string> jobs = {"unmix", "pool", "synth"};
  return {{jobs, {".sli"}, write_library}, {jobs, {".csv"}, write_table}};
}

}  // namespace tessera
