#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"
#include "base/matrix.hpp"
#include "base/progress.hpp"
#include "base/timers.hpp"
#include "engine/reducer.hpp"
#include "hsi/raw_moments.hpp"

namespace tessera::hsi {

/// The solver's workspace grows with the square of this, and must fit in a Kokkos team's scratch memory.
constexpr Index max_endmembers = 1024;

enum class Estimator { hfc, nwhfc, hysime };
enum class Criterion { variance, snr, id };
enum class Constraint { fcls, nnls, ucls, scaled };
enum class Method { refined, vca, atgp, nfindr };

/// What a task lends to the unmixer. The references must outlive its use of the cube.
struct Context {
  Timers& timers;
  Progress& progress;
  std::function<File()> make_scratch;     ///< for what does not fit in memory
  Index memory_bytes;                     ///< the same on all ranks
  Index device_bytes = 0;                 ///< most memory to take on a GPU; 0 for the rank's share of what is free
  Index tile_lines = 0;                   ///< 0 to choose from the memory
  std::byte* preloaded_on_gpu = nullptr;  ///< a copy of `Cube::preloaded`
};

struct StatisticsSettings {
  Estimator estimator = Estimator::hfc;
  std::vector<double> false_alarms;
  Criterion criterion = Criterion::snr;
  bool needs_full_rank = true;  ///< refuse a cube with no more pixels than bands
  bool screens = true;          ///< leave out fill, saturated pixels and bands of noise, besides what the file marks
};

/// Positions in the file, ascending.
struct DroppedBands {
  std::vector<Index> flagged{};
  std::vector<Index> empty{};
  std::vector<Index> constant{};
  std::vector<Index> often_missing{};
  std::vector<Index> noise{};
};

/// How many pixels were left out for each cause, and how many were kept although they lack a few bands.
struct ScreenedPixels {
  Index no_data = 0;
  Index flat = 0;
  Index saturated = 0;
  Index repeated = 0;
  Index gaps_filled = 0;
};

struct Statistics {
  Moments moments;
  DroppedBands dropped;
  ScreenedPixels screened;
  std::vector<double> residual_by_count;
  std::vector<Index> dimensionality;  ///< one for each false-alarm rate
  std::vector<double> priority;       ///< one for each band used
  std::vector<Index> ranking;         ///< indices into `moments.bands`, best first
  std::vector<Histogram> histograms;  ///< under the ID criterion: one for each band used
};

struct ExtractionSettings {
  Index endmembers;
  Method method = Method::refined;
  Index restarts = 8;
  Index seed = 0;
};

struct Extraction {
  Matrix spectra;             ///< (endmember, band used)
  std::vector<Index> pixels;  ///< where each was found: line * samples + sample
  double snr_db = 0;
  bool projective = false;
  double judging_seconds = 0;  ///< in which the first rank alone compared the restarts
  bool is_refined = false;
};

/// How spectra fare on a sample of the pixels. With none to try, it is perfect.
struct Fit {
  double relative_residual = 0;  ///< its RMS over that of the pixels
  double abundance_sum = 1;      ///< the mean over the pixels
};

/// The unmixing chain on one team, with the buffers that it keeps from cube to cube. All calls are collective, and give
/// every rank the same values. `kept` lists the bands to work on, as indices into `Moments::bands`.
class Unmixer {
 public:
  explicit Unmixer(Team& team, engine::Kernels kernels = engine::Kernels::tuned);
  ~Unmixer();

  /// Holds for the cubes that follow.
  void choose_reduction(engine::Reduce reduce);
  void open(const Cube& cube, const Context& context);
  /// Must come first after `open`. The result stays until the next `open`.
  const Statistics& measure(const StatisticsSettings& settings);
  /// As `count_materials` says.
  Index materials();
  Extraction extract(const ExtractionSettings& settings, const std::vector<Index>& kept);
  /// Refuses (endmember, kept band) `spectra` that would give wild abundances; the message does not name their source.
  void check(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint);
  Fit fit(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint);
  /// Writes each endmember's abundance, then the residual, and under `scaled` the sum that the abundances had. Returns
  /// the residual's RMS over the pixels used.
  double map(const Matrix& spectra, const std::vector<Index>& kept, Constraint constraint, const WriteLines& write);
  /// Writes the kept bands, scaled.
  void copy_bands(const std::vector<Index>& kept, const WriteLines& write);

  /// The RMS of the measured pixels.
  [[nodiscard]] double brightness(const std::vector<Index>& kept) const;
  /// How many the measured pixels span.
  [[nodiscard]] Index dimensions() const;
  /// The height of the tiles that writers get.
  [[nodiscard]] Index tile_lines() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// The part of the open cube's time that more ranks would not shorten: small algebra, and the judging of restarts.
  [[nodiscard]] double serial_seconds() const;
  /// The size of the moments that the ranks add up.
  [[nodiscard]] Index reduced_bytes() const;
  [[nodiscard]] const engine::Device& device() const;
  [[nodiscard]] const engine::Reducer& reducer() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::hsi
