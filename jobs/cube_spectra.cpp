#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "hsi/spectral_match.hpp"
#include "jobs/cube_job.hpp"

namespace tessera {
namespace {

/// NaN for a band that is not among `covered`, which ascend.
Matrix by_position(const Matrix& spectra, const std::vector<Index>& covered, const std::vector<Index>& used) {
  Matrix placed(spectra.rows(), std::ssize(used));
  for (Index band = 0; band < placed.columns(); ++band) {
    const auto found = std::ranges::lower_bound(covered, used[band]);
    const bool is_covered = found != covered.end() && *found == used[band];
    for (Index row = 0; row < placed.rows(); ++row)
      placed(row, band) = is_covered ? spectra(row, found - covered.begin()) : NAN;
  }
  return placed;
}

/// Spectra of any length, if they say themselves which bands they are on.
std::optional<io::Spectra> with_own_bands(const io::SpectraSource& source, const Cube& cube) try {
  auto spectra = io::read_spectra(source, {{}, cube.wavelengths});
  const bool has_wavelengths = !spectra.wavelengths.empty() && !cube.wavelengths.empty();
  const bool has_positions = !spectra.bands.empty() && spectra.bands_in_file == cube.layout.bands;
  return has_wavelengths || has_positions ? std::optional(std::move(spectra)) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;  // The cube's length may yet settle what is ambiguous.
}

Matrix by_wavelength(const io::Spectra& spectra, const Cube& cube, const std::vector<Index>& used) {
  const auto from = in_nanometres(spectra.wavelengths);
  const auto to = in_nanometres(cube.wavelengths);
  // Spectra on the cube's own bands must stay as they are, even where two spectrometers overlap.
  std::vector<Index> covered;
  for (Index band = 0; band < std::ssize(to) && covered.size() < from.size(); ++band) {
    if (std::abs(to[band] - from[covered.size()]) <= wavelength_tolerance_nm) covered.push_back(band);
  }
  if (covered.size() == from.size() && 2 * covered.size() > to.size())
    return by_position(spectra.values, covered, used);
  return hsi::resample_spectra(spectra.values, from, to).select_columns(used);
}

}  // namespace

io::Spectra read_spectra_for(const io::SpectraSource& source, const Cube& cube, const std::vector<Index>& used) {
  auto spectra = with_own_bands(source, cube);
  std::vector<Index> covered = spectra ? spectra->bands : std::vector<Index>{};
  if (!spectra) {
    const auto all = first_indices(cube.layout.bands);
    std::vector<Index> unflagged;
    std::ranges::set_difference(all, cube.flagged_bands, std::back_inserter(unflagged));
    std::vector<std::vector<Index>> coverings = {all, unflagged, used};
    coverings.erase(std::unique(coverings.begin(), coverings.end()), coverings.end());
    io::SpectraHints hints{{}, cube.wavelengths};
    for (const auto& covering : coverings) hints.band_counts.push_back(std::ssize(covering));
    spectra = io::read_spectra(source, hints);
    covered = coverings[std::ranges::find(hints.band_counts, spectra->values.columns()) - hints.band_counts.begin()];
  }
  const bool has_wavelengths = !spectra->wavelengths.empty() && !cube.wavelengths.empty();
  spectra->values = has_wavelengths ? by_wavelength(*spectra, cube, used) : by_position(spectra->values, covered, used);
  std::ranges::replace_if(
      spectra->values.values(), [](double value) { return !(std::abs(value) < 1e30); }, NAN);
  return *spectra;
}

void keep_covered_bands(const Path& source, const Matrix& spectra, std::vector<Index>& kept,
                        std::vector<std::string>& warnings) {
  const auto before = kept.size();
  const auto lacking = std::erase_if(kept, [&](Index band) {
    return std::ranges::any_of(first_indices(spectra.rows()),
                               [&](Index row) { return std::isnan(spectra(row, band)); });
  });
  // Libraries and pools routinely lack a few, as at the edges of the water-vapour bands.
  if (10 * lacking <= before) return;
  const auto finding =
      fmt::format("{}: the spectra do not all cover {} of the cube's {} bands", source.string(), lacking, before);
  if (4 * kept.size() < before) throw InputError(finding);
  warnings.push_back(finding + ", which are left out");
}

}  // namespace tessera
