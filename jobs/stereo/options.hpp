#pragma once

#include "base/job.hpp"
#include "jobs/stereo/recording.hpp"
#include "stereo/tally.hpp"

namespace tessera {

struct StereoRequest {
  stereo::Work work;
  bool finds_range = false;                      ///< the disparities of `work` are only the fewest that may be found
  std::optional<stereo::Rig> equidistant_rig{};  ///< the other reading, where the calibration leaves its model open
};

struct StereoOptions {
  /// Whether a step of refinement is taken.
  enum class Step { for_sgm, on, off };

  Layout layout = Layout::separate;
  stereo::Settings settings;  ///< `request` completes them from the members below
  std::optional<Index> disparities, window, clip, strip_rows;
  Step subpixel{}, left_right_check{}, fill{}, median{}, confidence{};
  NumberOr<Index> speckle{.text = "auto"};
  Path calibration, right_calibration;
  std::string distortion = "auto";
  std::string calibration_unit = "auto";
  bool write_rectified = false;
  Path truth, mask;
  std::optional<double> truth_scale;
  stereo::Tolerance tolerance;

  void declare(Fields& fields);
  /// What the options and the calibration ask for. Refuses options that do not go together.
  [[nodiscard]] StereoRequest request(const ImageLayout& side) const;
  [[nodiscard]] std::vector<Path> calibration_files() const;
};

}  // namespace tessera
