#pragma once

#include <string>

#include "base/cube.hpp"
#include "base/matrix.hpp"
#include "hsi/unmixer.hpp"

namespace tessera::test {

/// A cube's stored values, as (pixel, band).
struct Pixels {
  Index lines;
  Index samples;
  Matrix values;
};

struct Mixture {
  Index lines = 13;
  Index samples = 37;
  Index bands = 19;
  Index materials = 4;
  double snr_db = 35;
  double scale = 10000;  ///< values are rounded if this is above 1
  Index seed = 1;
};

/// Mixtures of `hsi::smooth_spectra(materials, bands, seed)`, with a pure pixel of each.
Pixels mixed_pixels(const Mixture& mixture);

/// The samples as a file holds them; `interleave` is "bsq", "bil" or "bip".
std::string stored_bytes(const Pixels& pixels, SampleType type, const std::string& interleave, bool big_endian = false);
std::string envi_header(const Pixels& pixels, int data_type, const std::string& interleave);
/// Writes `stem`.hdr and `stem`.img as int16, and returns the header's path.
std::string write_int16_envi(const std::string& stem, const Pixels& pixels, const std::string& interleave = "bil",
                             const std::string& more_keys = "");

Cube cube_in_memory(const Pixels& pixels, SampleType type, double scale = 1, bool bands_last = false);
Pixels pixels_of(const Cube& cube);

double greatest_difference(std::span<const double> some, std::span<const double> others);

struct ChainSettings {
  hsi::Estimator estimator = hsi::Estimator::hfc;
  hsi::Criterion criterion = hsi::Criterion::snr;
  bool screens = true;
};

/// As `--screen off`.
constexpr ChainSettings unscreened = {.screens = false};

struct ChainStatistics : hsi::Measurement, hsi::Analysis {};

/// The chain in this process, on one rank.
class Bench {
 public:
  struct Options {
    int threads = 2;
    engine::Kernels kernels = engine::Kernels::tuned;
    Index memory_bytes = 256 * mebibyte;
    std::optional<Index> device_bytes{};  ///< on a GPU
    std::optional<Index> tile_lines{};
    Path scratch_folder = std::filesystem::temp_directory_path();
  };

  Bench(const Cube& cube, const Options& options, const ChainSettings& settings = {});
  explicit Bench(const Cube& cube) : Bench(cube, {}) {}

  hsi::Extraction extract(Index endmembers, Index restarts = 8, Index seed = 0, hsi::Method method = hsi::Method::vca);
  /// (plane, pixel): the abundances, then the residual.
  Matrix map(const Matrix& spectra, hsi::Constraint constraint);

 private:
  CubeLayout layout_;
  Team team_;
  engine::Context context_{team_};

 public:
  hsi::Scene& scene;
  hsi::Unmixer& unmixer;
  ChainStatistics statistics;
};

}  // namespace tessera::test
