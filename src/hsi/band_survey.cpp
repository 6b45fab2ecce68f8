#include "hsi/band_survey.hpp"

#include <algorithm>

namespace tessera::hsi {
namespace {

/// The test that `widen` makes.
bool is_valid(double stored, double no_data) { return stored != no_data && stored * stored < HUGE_VAL; }

/// Calls `visit(pixel, value)` for one band of whole lines.
template <class Visit>
void for_each_value(const CubeLayout& layout, const std::byte* samples, Index lines, Index band, const Visit& visit,
                    Index max_samples = std::numeric_limits<Index>::max()) {
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    const Index step = layout.offset(0, 1, 0);
    for (Index line = 0; line < lines; ++line) {
      const Sample* stored = reinterpret_cast<const Sample*>(samples) + layout.offset(line, 0, band);
      for (Index sample = 0; sample < std::min(layout.samples, max_samples); ++sample) {
        visit(line * layout.samples + sample, static_cast<double>(stored[sample * step]));
      }
    }
  });
}

void for_each_piece(const Cube& cube, Progress& progress, const std::function<void(const std::byte*, Index)>& visit) {
  const auto& layout = cube.layout;
  const Index wanted = std::min(cube.lines_per_read, 256 * mebibyte / layout.line_bytes());
  const Index height = std::clamp<Index>(std::max(wanted, mebibyte / layout.line_bytes()), 1, layout.lines);
  std::vector<std::byte> samples(height * layout.line_bytes());
  progress.begin("scanning", layout.lines);
  for (Index first = 0; first < layout.lines; first += height) {
    const Index lines = std::min(height, layout.lines - first);
    cube.read({first, lines}, samples.data());
    visit(samples.data(), lines);
    progress.advance(lines);
  }
}

Index count_whole_pixels(const Cube& cube, const std::vector<Index>& bands, Progress& progress) {
  Index count = 0;
  for_each_piece(cube, progress, [&](const std::byte* samples, Index lines) {
    std::vector<char> whole(lines * cube.layout.samples, 1);
    for (const Index band : bands) {
      for_each_value(cube.layout, samples, lines, band, [&](Index pixel, double value) {
        if (!is_valid(value, cube.no_data)) whole[pixel] = 0;
      });
    }
    count += std::ranges::count(whole, 1);
  });
  return count;
}

}  // namespace

void BandSurvey::add(const std::byte* samples, Index lines, const std::vector<Index>& bands, Index max_samples) {
  for (const Index band : bands) {
    BandTally found;
    for_each_value(
        cube_.layout, samples, lines, band,
        [&found, no_data = cube_.no_data](Index /*pixel*/, double value) {
          if (!is_valid(value, no_data)) return;
          found = {std::min(found.min, value), std::max(found.max, value), found.sum + value, found.count + 1};
        },
        max_samples);
    const std::scoped_lock lock(mutex_);
    auto& all = tallies_[band];
    all = {std::min(all.min, found.min), std::max(all.max, found.max), all.sum + found.sum, all.count + found.count};
  }
}

void BandSurvey::merge_ranges(Team& team) {
  std::vector<double> bounds;
  for (const auto& tally : tallies_) bounds.insert(bounds.end(), {-tally.min, tally.max});
  team.max(std::span(bounds));
  add_bounds(first_indices(std::ssize(tallies_)), bounds);
}

void BandSurvey::add_bounds(const std::vector<Index>& bands, const std::vector<double>& bounds) {
  for (std::size_t i = 0; i < bands.size(); ++i) {
    auto& tally = tallies_[bands[i]];
    tally.min = std::min(tally.min, -bounds[2 * i]);
    tally.max = std::max(tally.max, bounds[2 * i + 1]);
  }
}

std::vector<Index> BandSurvey::unflagged_bands(bool varying) const {
  auto bands = first_indices(cube_.layout.bands);
  std::erase_if(bands, [&](Index band) {
    return of(band).varies() != varying || std::ranges::binary_search(cube_.flagged_bands, band);
  });
  return bands;
}

DroppedBands BandSurvey::dropped_bands() const {
  DroppedBands dropped{.flagged = cube_.flagged_bands};
  for (const Index band : unflagged_bands(false)) {
    (of(band).min > of(band).max ? dropped.empty : dropped.constant).push_back(band);
  }
  return dropped;
}

CubeScan scan_cube(const Cube& cube, Progress& progress) {
  CubeScan scan;
  BandSurvey survey(cube);
  const auto all_bands = first_indices(cube.layout.bands);
  for_each_piece(cube, progress, [&](const std::byte* samples, Index lines) {
    survey.add(samples, lines, all_bands);
    double sum = 0;
    for (const Index band : all_bands) {
      for_each_value(cube.layout, samples, lines, band,
                     [&](Index /*pixel*/, double value) { sum += std::isfinite(value) ? value : 0; });
    }
    scan.sum += sum;
  });
  scan.dropped = survey.dropped_bands();
  auto bands = survey.unflagged_bands(true);
  scan.bands_used = std::ssize(bands);
  std::erase_if(bands, [&](Index band) { return survey.of(band).count == cube.layout.pixels(); });
  if (scan.bands_used > 0) {
    scan.pixels_used = bands.empty() ? cube.layout.pixels() : count_whole_pixels(cube, bands, progress);
  }
  return scan;
}

}  // namespace tessera::hsi
