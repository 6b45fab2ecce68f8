#include "stereo/band.hpp"

#include <cstring>

#include "stereo/kernels/confidence.hpp"
#include "stereo/kernels/refine.hpp"

namespace tessera::stereo {
namespace {

/// SGM needs the grey levels of so many rows beyond a band, and the later steps need their winners. A patch that
/// reaches from the end of the halo to the samples of an own pixel has too many rows to be a speckle.
int halo_rows(const Settings& settings) {
  return std::max(Strips::overlap_rows + settings.search.radius() + census_radius,
                  settings.refinement.speckle_pixels + std::max(confidence_reach, median_reach));
}

/// A rank sends, for each row near an end of its band, the row's number, its levels and their costs.
Index halo_row_bytes(const Work& work) { return bytes_of<int>(1) + 2 * bytes_of<Level>(work.size().columns); }

}  // namespace

StripRows deal_band(const Work& work, const Team& team) {
  const auto strips = work.strips();
  const auto first_strip = [&](int rank) {
    return static_cast<int>(divide_up(Index{rank} * strips.count(), team.size()));
  };
  if (first_strip(team.rank()) == first_strip(team.rank() + 1)) return {0, 0, 0, 1};
  const int first = strips[first_strip(team.rank())].first;
  const int end = strips[first_strip(team.rank() + 1) - 1].end;
  const int halo = halo_rows(work.settings);
  return {std::max(0, first - halo), first, end, std::min(static_cast<int>(work.size().rows), end + halo)};
}

Index halo_exchange_bytes(const Work& work, const Team& team) {
  // As they are sent, as they arrive, and as they are handed over.
  constexpr Index copies = 3;
  return copies * std::min(work.image_size().rows, Index{2} * team.size() * halo_rows(work.settings)) *
         halo_row_bytes(work);
}

void exchange_halos(Team& team, engine::Device& device, const Work& work, const Winners& winners) {
  const auto [top, first, end, bottom] = work.band.value();
  const int halo = halo_rows(work.settings);
  const Index columns = work.size().columns;
  const Index bytes = bytes_of<Level>(columns);
  std::string sent;
  for (int y = first; y < end; ++y) {
    if (y >= first + halo && y < end - halo) continue;
    sent.resize(sent.size() + halo_row_bytes(work));
    char* const row = &sent[sent.size() - halo_row_bytes(work)];
    std::memcpy(row, &y, sizeof y);
    device.download(row + sizeof y, winners.levels + (y - top) * columns, bytes);
    device.download(row + sizeof y + bytes, winners.costs + (y - top) * columns, bytes);
  }
  for (const auto& rows : team.gather(sent)) {
    for (const char* row = rows.data(); row < rows.data() + rows.size(); row += halo_row_bytes(work)) {
      int y = 0;
      std::memcpy(&y, row, sizeof y);
      if (y < top || y >= bottom || (y >= first && y < end)) continue;
      device.upload(winners.levels + (y - top) * columns, row + sizeof y, bytes);
      device.upload(winners.costs + (y - top) * columns, row + sizeof y + bytes, bytes);
    }
  }
}

}  // namespace tessera::stereo
