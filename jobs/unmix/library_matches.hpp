#pragma once

#include <string>
#include <vector>

#include "engine/result.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {

/// Each endmember's nearest spectra in a library. One that is farther than `max_angle` gives it no name.
class LibraryMatches {
 public:
  /// `library` is on the endmembers' bands.
  LibraryMatches(const Matrix& endmembers, const Path& source, const io::Spectra& library, double max_angle);

  /// That of the nearest spectrum, or "unidentified"; numbered where it would repeat.
  [[nodiscard]] std::vector<std::string> endmember_names() const;
  /// Adds /library, and returns the summary's `library`.
  Json add_to(engine::Result& file, const Dimension& endmember) const;

 private:
  Index per_endmember_;
  // Each is (endmember, match).
  std::vector<Index> numbers_;
  std::vector<std::string> names_;
  std::vector<double> angles_;
};

}  // namespace tessera
