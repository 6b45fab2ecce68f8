#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {

/// Runs the face jobs on the real data.
class FaceRuns : public WithRealData {
 public:
  /// Unpacks an archive of faces/ into a folder of its name.
  [[nodiscard]] std::string unpack(const std::string& archive) const;
  /// The first of LFPW's test images.
  [[nodiscard]] Words test_images(std::size_t count) const;
  static Words boxes() { return {"--boxes", data("faces/index.csv")}; }

  /// A 3D model of a few hundred faces. It is trained once for each build of the program, and kept beside it.
  [[nodiscard]] std::string model() const;

  /// Runs landmarks with that model, which must succeed, and returns the result's path.
  std::string fit(const std::string& name, const Words& arguments, int ranks = 1) const;
  /// The message with which `job` must exit 2, leaving no result.
  [[nodiscard]] std::string refusal(const std::string& job, const Words& arguments, int ranks = 1) const;
};

}  // namespace tessera::test
