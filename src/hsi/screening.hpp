#pragma once

#include <memory>

#include "hsi/band_survey.hpp"
#include "hsi/border_survey.hpp"
#include "hsi/dimensionality.hpp"
#include "hsi/moments.hpp"
#include "hsi/pixel_sample.hpp"
#include "hsi/resident_cube.hpp"

namespace tessera::hsi {

struct Scene::State {
  PixelSample sample;
  ResidentCube resident;
  MomentMeter meter;
  Measurement measurement;
  std::optional<BandNoise> noise;
  std::optional<Eigensystems> eigensystems;
  bool needs_eigensystems = false;
};

/// Finds the bands and pixels of one cube that can be used, and their mean and covariance.
///
/// As a rule that takes one pass. It starts on the bands that vary in a few lines, while the readers look for anything
/// that proves this wrong or that the kernels cannot leave out by themselves. Only then is the cube read again.
class Screening {
 public:
  Screening(Scene& scene, const ScreenSettings& settings);

  /// Collective. Sets the scene's measurement. Later passes over the scene leave out the same pixels.
  void measure_all();
  /// Collective. Runs `pass` in place of the one for the moments. If that needs no second try, sets the rest of the
  /// measurement and returns true.
  bool is_sound_in(const Scene::Pass& pass);

  /// If histograms are needed, it has the range of every band used.
  [[nodiscard]] const BandSurvey& survey() const { return survey_; }

 private:
  static constexpr Index min_screened_bands = 3;

  [[nodiscard]] bool is_on() const { return settings_.screens && std::ssize(bands_) >= min_screened_bands; }
  void probe();
  /// Has the readers look at the lines of the first pass that `pass` makes.
  void observe(const std::function<void()>& pass);
  /// The same for a cube on the GPU, unless many of its lines need a close look. Returns whether it did.
  bool observe_on_gpu(const std::vector<Index>& surveyed);
  void accumulate();
  Matrix few_pixels();
  void measure();
  void read_again();
  void measure_again();
  void drop(const std::vector<Index>& bands, std::vector<Index>& record);
  bool is_noisy();
  void limit_values();
  void leave_out_fill();
  void centre_on_mean();
  void drop_constant_bands();
  void drop_noise_and_fill_gaps();
  void refuse_if_unusable() const;
  [[nodiscard]] bool spares_level() const;
  /// Returns how many pixels it lets into later passes.
  Index spare_anomalies();
  void finish();

  Scene& scene_;
  Scene::State& state_;
  const Cube cube_;  ///< as it was before any mending
  ScreenSettings settings_;
  BandSurvey survey_;
  BorderSurvey border_;
  std::shared_ptr<PixelScreen> screen_;
  bool is_mending_ = false;
  bool has_moments_ = true;
  std::vector<Index> bands_;
  std::vector<double> centres_;  ///< in stored units, for each band of the file
  Moments moments_;
  ScreenTally tally_;
  DroppedBands dropped_;
};

}  // namespace tessera::hsi
