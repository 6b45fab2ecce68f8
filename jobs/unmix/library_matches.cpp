#include "jobs/unmix/library_matches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "hsi/spectral_match.hpp"

namespace tessera {
namespace {

constexpr Index nearest_spectra = 3;
/// On a part of the range, unlike materials look alike: water and a clay agree from 1.3 to 2.5 micrometres.
constexpr double min_shared_bands = 0.75;

}  // namespace

LibraryMatches::LibraryMatches(const Matrix& endmembers, const Path& source, const io::Spectra& library,
                               double max_angle)
    : per_endmember_(std::min(nearest_spectra, library.values.rows())) {
  const auto angles = hsi::spectral_angles(endmembers, library.values, min_shared_bands);
  if (std::ranges::all_of(angles.values(), [](double angle) { return std::isnan(angle); })) {
    throw InputError(fmt::format(
        "{}: no spectrum covers three quarters of the cube's bands; to compare on a part of them, choose it "
        "with --use-bands or --exclude-wavelengths",
        source.string()));
  }
  for (Index row = 0; row < angles.rows(); ++row) {
    auto order = first_indices(angles.columns());
    std::ranges::stable_sort(
        order, {}, [&](Index other) { return std::isnan(angles(row, other)) ? HUGE_VAL : angles(row, other); });
    for (const Index other : std::span(order).first(per_endmember_)) {
      const auto name = library.names.empty() ? fmt::format("spectrum {}", other) : library.names[other];
      numbers_.push_back(other);
      angles_.push_back(angles(row, other));
      names_.push_back(angles(row, other) <= max_angle ? name : "unidentified");
    }
  }
}

std::vector<std::string> LibraryMatches::endmember_names() const {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (std::size_t nearest = 0; nearest < names_.size(); nearest += per_endmember_) {
    const int use = ++uses[names_[nearest]];
    names.push_back(use == 1 ? names_[nearest] : fmt::format("{} ({})", names_[nearest], use));
  }
  return names;
}

Json LibraryMatches::add_to(engine::Result& file, const Dimension& endmember) const {
  const auto match =
      file.add_counting_dimension("match", per_endmember_, "rank of a library spectrum, from the nearest");
  file.add({"library/spectrum", {endmember, match}, "position in the library", ""}, numbers_);
  file.add({"library/name", {endmember, match}, "name in the library, if it is near enough", ""}, names_);
  file.add({"library/angle", {endmember, match}, "spectral angle", "rad"}, angles_);
  auto summary = Json::array();
  for (Index i = 0; i < std::ssize(names_); ++i)
    summary[i / per_endmember_].push_back({{"name", names_[i]}, {"spectrum", numbers_[i]}, {"angle", angles_[i]}});
  return summary;
}

}  // namespace tessera
