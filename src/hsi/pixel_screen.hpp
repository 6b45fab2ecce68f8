#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "hsi/gap_filler.hpp"
#include "hsi/measurement.hpp"
#include "hsi/value_scan.hpp"

namespace tessera::hsi {

/// Fewer bands may peak at one value by chance.
inline Index min_saturated_bands(Index bands) { return std::max<Index>(3, bands / 20); }

/// How many zeros in a row stand for a spectrometer that missed the pixel.
inline Index min_cut_bands(Index bands) { return std::max<Index>(4, bands / 10); }

/// Stored values that only the scene as a whole shows to be no measurements. The defaults catch none.
struct ValueLimits {
  double floor = -HUGE_VAL;    ///< a value below this is missing
  double faint = -HUGE_VAL;    ///< a pixel that reaches 0, and stays this near it, is fill with a little noise
  double ceiling = HUGE_VAL;   ///< where the values were clipped
  double cut_step = HUGE_VAL;  ///< a run of zeros that a spectrum drops into from above this is missing

  bool operator==(const ValueLimits&) const = default;
};

/// What a pass over the cube found.
struct ScreenTally {
  Index whole = 0;    ///< pixels that are used as they are
  Index faulty = 0;   ///< of the others, those that only a close look tells from measurements
  Index level = 0;    ///< of the flat and the saturated, those that hold one positive value in all bands
  Index clipped = 0;  ///< the other saturated ones
  ScreenedPixels screened;
  /// Of the pixels that have most of their bands: how many lack some, and how many lack each band of the file.
  /// A saturated band counts as lacking.
  Index partial = 0;
  std::vector<Index> lacking;

  // Of the pixels that are kept, for `ValueLimits`.
  double lowest = HUGE_VAL;
  double faintest = HUGE_VAL;
  double greatest = -HUGE_VAL;
  Index plateau = 0;  ///< the most bands of one pixel that hold the greatest value
  double cut_step = 0;

  void add_range(double low, double high, Index at_high);
};

/// Tells measurements from fill, pixel by pixel, on the readers' threads.
///
/// The kernels leave out no-data and flat pixels by themselves, so as a rule the screen only counts. Where a cube has
/// other faults, it is read again through `mend`.
class PixelScreen {
 public:
  explicit PixelScreen(const Cube& cube) : cube_(cube) {}

  /// Screens these bands, and counts what it sees until `finish`.
  void start(std::vector<Index> bands);
  /// Collective.
  ScreenTally finish(Team& team);

  /// With no screening: counts as whole the pixels that have no value that the file calls missing.
  void count(const std::byte* samples, Index lines);
  /// Counts lines that were found elsewhere to hold only whole, flat and missing pixels, and not the greatest value.
  void add_plain(const ScreenTally& plain);
  void inspect(const std::byte* samples, Index lines);
  /// Also makes the pixels that are left out flat, and fills gaps if there is a `filler`.
  void mend(std::byte* samples, Index lines);

  ValueLimits limits;
  /// Whether `mend` leaves alone what the tally counts as `clipped`, and as `level`.
  bool spares_clipped = false;
  bool spares_level = false;
  std::vector<std::vector<double>> fill_spectra;  ///< stored values, for each band of the file
  std::optional<GapFiller> filler;                ///< on the bands that are screened

 private:
  enum class Verdict : char { whole, gaps, no_data, flat, saturated, repeated, level, level_saturated };
  struct Faults;

  template <class Sample>
  std::vector<Verdict> classify_line(const Sample* line, ScreenTally& tally) const;
  template <class Sample>
  Faults find_faults(const Sample* pixel) const;
  Verdict classify_by_faults(const Faults& faults, ScreenTally& tally) const;
  template <class Sample>
  void fill_gaps(Sample* pixel) const;
  /// `mended` is `samples` or null.
  void sift(const std::byte* samples, Index lines, std::byte* mended);

  Cube cube_;
  std::vector<Index> bands_;
  BandRuns runs_;
  std::mutex mutex_;
  ScreenTally tally_;
};

}  // namespace tessera::hsi
