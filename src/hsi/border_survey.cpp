#include "hsi/border_survey.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/matrix.hpp"

namespace tessera::hsi {
namespace {

constexpr Index max_places_on_side = 256;
/// Resampling to a map repeats a pixel a few times, and enlarging it some more. Fill runs further.
constexpr Index min_run_places = 8;
constexpr Index max_runs_on_side = 16;
/// Behind a mask or other fill, a border shows as a spectrum that recurs far more often than the rest do.
constexpr int inside = 4;
constexpr Index places_inside = 512;
constexpr Index min_recurrence = 8;

/// 0 for a pixel that is flat or lacks a value. `copy` is room to work in.
Index hash_of_spectrum(const CubeLayout& layout, const std::byte* samples, Index line, Index sample,
                       const std::vector<Index>& bands, std::vector<std::byte>& copy) {
  return with_sample_type(layout.type, [&]<class Sample>(Sample) -> Index {
    copy.resize(bands.size() * sizeof(Sample));
    const std::span values(reinterpret_cast<Sample*>(copy.data()), bands.size());
    const Sample* const pixel = reinterpret_cast<const Sample*>(samples) + layout.offset(line, sample, 0);
    const Index step = layout.offset(0, 0, 1);
    std::ranges::transform(bands, values.begin(), [&](Index band) { return pixel[band * step]; });
    const bool is_spectrum = std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end() &&
                             std::ranges::all_of(values, [](Sample value) { return std::isfinite(value); });
    return is_spectrum ? static_cast<Index>(XXH3_64bits(copy.data(), copy.size())) : 0;
  });
}

}  // namespace

std::vector<double> read_stored_pixel(const Cube& cube, Index line, Index sample) {
  std::vector<std::byte> samples(cube.layout.line_bytes());
  cube.read({line, 1}, samples.data());
  std::vector<double> values(cube.layout.bands);
  with_sample_type(cube.layout.type, [&]<class Sample>(Sample) {
    const auto* const stored = reinterpret_cast<const Sample*>(samples.data());
    for (Index band = 0; band < std::ssize(values); ++band)
      values[band] = static_cast<double>(stored[cube.layout.offset(0, sample, band)]);
  });
  return values;
}

BorderSurvey::BorderSurvey(const Cube& cube) : cube_(cube) {
  const auto& layout = cube.layout;
  for (int side = 0; side < 4; ++side) {
    const bool is_line = side < 2;
    const Index length = is_line ? layout.samples : layout.lines;
    const Index across = side % 2 == 0 ? 0 : (is_line ? layout.lines : layout.samples) - 1;
    const Index count = std::min(length, max_places_on_side);
    for (Index i = 0; i < count; ++i) {
      const Index along = length * i / count;
      places_.push_back({is_line ? across : along, is_line ? along : across, side});
    }
  }
  for (const Index pixel : stratified_sample(layout.pixels(), places_inside, 0))
    places_.push_back({pixel / layout.samples, pixel % layout.samples, inside});
  hashes_.resize(places_.size());
}

void BorderSurvey::add(LineRange lines, const std::byte* samples, const std::vector<Index>& bands) {
  std::vector<std::byte> spectrum;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Index line = places_[i].line - lines.first;
    if (line < 0 || line >= lines.count) continue;
    hashes_[i] = hash_of_spectrum(cube_.layout, samples, line, places_[i].sample, bands, spectrum);
  }
}

void BorderSurvey::add(LineRange lines, const CopyPixels& copy, const std::vector<Index>& bands) {
  auto own = first_indices(std::ssize(places_));
  std::erase_if(own,
                [&](Index i) { return places_[i].line < lines.first || places_[i].line >= lines.first + lines.count; });
  auto pixels = own;
  for (Index& pixel : pixels) pixel = places_[pixel].line * cube_.layout.samples + places_[pixel].sample;
  const CubeLayout layout{1, std::ssize(own), cube_.layout.bands, cube_.layout.type, true};
  std::vector<std::byte> copies(layout.line_bytes());
  copy(pixels, copies.data());
  std::vector<std::byte> spectrum;
  for (Index i = 0; i < layout.samples; ++i)
    hashes_[own[i]] = hash_of_spectrum(layout, copies.data(), 0, i, bands, spectrum);
}

std::vector<std::vector<double>> BorderSurvey::repeated_spectra(Team& team) {
  auto hashes = hashes_;
  team.sum(std::span(hashes));
  std::set<Index> seen = {0};
  std::vector<std::vector<double>> spectra;
  Index first = 0;
  for (Index end = 0; places_[first].side != inside; first = end) {
    const auto& place = places_[first];
    while (end < std::ssize(hashes) && hashes[end] == hashes[first] && places_[end].side == place.side) ++end;
    const Index on_side = std::min(place.side < 2 ? cube_.layout.samples : cube_.layout.lines, max_places_on_side);
    if (end - first >= std::max(min_run_places, on_side / max_runs_on_side) && seen.insert(hashes[first]).second)
      spectra.push_back(read_stored_pixel(cube_, place.line, place.sample));
  }

  std::map<Index, Index> counts;
  for (const Index hash : std::span(hashes).subspan(first)) {
    if (hash != 0) ++counts[hash];
  }
  std::vector<Index> sorted;
  for (const auto& [hash, count] : counts) sorted.push_back(count);
  std::ranges::sort(sorted);
  for (Index i = first; i < std::ssize(hashes); ++i) {
    if (hashes[i] != 0 && counts[hashes[i]] >= min_recurrence * sorted[sorted.size() / 2] &&
        seen.insert(hashes[i]).second)
      spectra.push_back(read_stored_pixel(cube_, places_[i].line, places_[i].sample));
  }
  return spectra;
}

}  // namespace tessera::hsi
