#include "jobs/unmix/given_spectra.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tessera {

io::Spectra read_given_spectra(const io::SpectraSource& source, const Cube& cube, const std::vector<Index>& used,
                               const std::vector<Index>& kept, std::vector<std::string>& warnings) {
  const auto all = first_indices(cube.layout.bands);
  std::vector<Index> unflagged;
  std::ranges::set_difference(all, cube.flagged_bands, std::back_inserter(unflagged));
  std::vector<std::vector<Index>> coverings = {all, unflagged, used};
  coverings.erase(std::unique(coverings.begin(), coverings.end()), coverings.end());
  io::SpectraHints hints{{}, cube.wavelengths};
  for (const auto& covering : coverings) hints.band_counts.push_back(std::ssize(covering));

  auto spectra = io::read_spectra(source, hints);
  const auto& covered =
      coverings[std::ranges::find(hints.band_counts, spectra.values.columns()) - hints.band_counts.begin()];
  std::vector<Index> columns;
  columns.reserve(used.size());
  for (const Index band : used) columns.push_back(std::ranges::lower_bound(covered, band) - covered.begin());
  spectra.values = spectra.values.select_columns(columns);

  if (!spectra.wavelengths.empty() && !cube.wavelengths.empty() &&
      !io::same_wavelengths(select(spectra.wavelengths, columns), select(cube.wavelengths, used))) {
    warnings.push_back(fmt::format(
        "the wavelengths of {} are not the cube's; its values are matched to bands by position", source.path.string()));
  }
  for (Index spectrum = 0; spectrum < spectra.values.rows(); ++spectrum) {
    for (const Index band : kept) {
      if (std::abs(spectra.values(spectrum, band)) < 1e30) continue;
      throw InputError(
          fmt::format("{}: spectrum {} has NaN or no-data at band {}", source.path.string(), spectrum, used[band]));
    }
  }
  return spectra;
}

}  // namespace tessera
