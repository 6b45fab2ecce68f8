#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "hsi/analysis.hpp"
#include "hsi/cover_sums.hpp"
#include "hsi/extractor.hpp"

namespace tessera::hsi {

/// How spectra fare on a sample of the pixels. With none to try, it is perfect.
struct Fit {
  double relative_residual = 0;  ///< its RMS over that of the pixels
  double abundance_sum = 1;      ///< the mean over the pixels
};

/// The unmixing chain on the context's scene, once that is measured. It keeps its buffers from cube to cube. All calls
/// are collective, and give every rank the same values. `kept` lists the bands to work on, as indices into
/// `Moments::bands`.
class Unmixer {
 public:
  explicit Unmixer(engine::Context& context) : scene_(context.kept<Scene>()), extractor_(scene_) {}

  /// Comes before `check` and `fit`.
  Analysis analyse(const AnalysisSettings& settings);
  /// As `count_materials` says.
  Index materials();
  Extraction extract(const ExtractionSettings& settings, const std::vector<Index>& kept);
  /// Refuses (endmember, kept band) `spectra` that would give wild abundances; the message does not name their source.
  void check(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint);
  /// Unmixes a few hundred pixels, to learn in a millisecond how well spectra or a constraint would do on the scene.
  Fit fit(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint);
  /// Writes each endmember's abundance, then the residual, and under `scaled` the sum that the abundances had.
  SceneCover map(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint, const WriteLines& write,
                 const std::optional<Georeference>& place = std::nullopt);
  /// Writes the kept bands, scaled.
  void copy_bands(const std::vector<Index>& kept, const WriteLines& write);

  [[nodiscard]] const Moments& moments() const { return scene_.measurement().moments; }
  /// The RMS of the measured pixels.
  [[nodiscard]] double brightness(const std::vector<Index>& kept) const;

  std::vector<std::string> warnings;  ///< about the open cube

 private:
  Scene& scene_;
  Extractor extractor_;
  MixtureSolver solver_;
  CoverSums cover_;
  MixtureSolver sample_solver_;
  std::optional<Matrix> fitted_pixels_;
  /// Several checks ask for the same fit.
  std::vector<std::pair<std::tuple<Matrix, std::vector<Index>, Constraint>, Fit>> fits_;
  engine::Buffer<float> fitted_maps_{"hsi::fitted_sample_maps"};
};

}  // namespace tessera::hsi
