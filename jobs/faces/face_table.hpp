#pragma once

#include <optional>

#include "base/json.hpp"
#include "engine/result.hpp"
#include "faces/expression.hpp"
#include "faces/tracker.hpp"

namespace tessera::landmarks {

/// The faces of one image or frame.
struct Sighting {
  Index item = 0;   ///< in the image set
  Index image = 0;  ///< in /images
  Index frame = 0;
  faces::GreyImage pixels;
  std::optional<faces::Points> truth{};
  std::vector<faces::TrackedFace> faces{};
};

/// The rows of one rank, and their errors where the truth is known.
class FaceTable {
 public:
  struct Columns {
    bool pose = false;
    bool error = false;
    std::vector<std::string> expressions;
  };

  /// A face answers a truth only if their boxes overlap by at least `min_overlap`.
  FaceTable(engine::Result& file, Columns columns, double min_overlap);

  /// `probabilities` are (face, expression).
  void append(const Sighting& sighting, std::span<const float> probabilities);

  /// Collective. The summary's counts and errors.
  Json finish(Team& team) const;

 private:
  std::vector<float> judge(const Sighting& sighting);

  Columns columns_;
  double min_overlap_;
  std::optional<engine::Table> table_;
  Index faces_ = 0;
  Index missed_ = 0;
  std::vector<float> errors_;
};

}  // namespace tessera::landmarks
