#pragma once

#include <memory>

#include "hsi/band_survey.hpp"
#include "hsi/border_survey.hpp"
#include "hsi/dimensionality.hpp"
#include "hsi/moments.hpp"
#include "hsi/pixel_sample.hpp"
#include "hsi/pixel_screen.hpp"

namespace tessera::hsi {

/// Finds the bands and pixels of one cube that can be used, and their mean and covariance.
///
/// As a rule that takes one pass. It starts on the bands that vary in a few lines, while the readers look for anything
/// that proves this wrong or that the kernels cannot leave out by themselves. Only then is the cube read again.
class Screening {
 public:
  /// `sample` must be open.
  Screening(Scene& scene, MomentMeter& meter, PixelSample& sample, const StatisticsSettings& settings);

  /// Collective. Sets the moments, and what was left out. Later passes over the scene leave out the same pixels.
  void run(Statistics& statistics);

  /// Of the moments, if the screen needed it and then left them as they were.
  std::optional<Decomposition> decomposition;
  double decomposing_seconds = 0;

  /// Under the ID criterion it has the range of every band used.
  [[nodiscard]] const BandSurvey& survey() const { return survey_; }
  /// Those that decide whether a pixel is used.
  [[nodiscard]] const std::vector<Index>& required_bands() const { return bands_; }
  [[nodiscard]] bool is_on() const { return wants_screen_ && std::ssize(bands_) >= min_screened_bands; }

 private:
  static constexpr Index min_screened_bands = 3;

  void probe();
  void measure();
  void measure_again();
  void drop(const std::vector<Index>& bands, std::vector<Index>& record);
  bool is_noisy();
  void limit_values();
  void leave_out_fill();
  void centre_on_mean();
  void drop_constant_bands();
  void drop_noise_and_fill_gaps();
  void refuse_if_unusable() const;

  Scene& scene_;
  MomentMeter& meter_;
  PixelSample& sample_;
  const Cube cube_;  ///< as it was before any mending
  bool wants_screen_;
  bool needs_ranges_;
  BandSurvey survey_;
  BorderSurvey border_;
  std::shared_ptr<PixelScreen> screen_;
  bool is_mending_ = false;
  std::vector<Index> bands_;
  std::vector<double> centres_;  ///< in stored units, for each band of the file
  Moments moments_;
  ScreenTally tally_;
  DroppedBands dropped_;
};

}  // namespace tessera::hsi
