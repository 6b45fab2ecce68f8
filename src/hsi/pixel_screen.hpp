#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "hsi/gap_filler.hpp"
#include "hsi/unmixer.hpp"

namespace tessera::hsi {

/// What a pass over the cube found.
struct ScreenTally {
  Index whole = 0;  ///< pixels that are used as they are
  ScreenedPixels screened;
  /// Of the pixels that have most of their bands: how many lack some, and how many lack each band of the file.
  /// A saturated band counts as lacking.
  Index partial = 0;
  std::vector<Index> lacking;
};

/// Tells measurements from fill, pixel by pixel, on the readers' threads.
///
/// The kernels leave out no-data and flat pixels by themselves, so as a rule the screen only counts. Where a cube has
/// other faults, it is read again through `mend`.
class PixelScreen {
 public:
  explicit PixelScreen(const Cube& cube) : cube_(cube) {}

  /// Judges on these bands, and counts what it sees until `finish`.
  void start(std::vector<Index> bands);
  /// Collective.
  ScreenTally finish(Team& team);

  void inspect(const std::byte* samples, Index lines);
  /// Also makes the pixels that are left out flat, and fills gaps if there is a `filler`.
  void mend(std::byte* samples, Index lines);

  std::vector<std::vector<double>> fill_spectra;  ///< stored values, for each band of the file
  std::optional<GapFiller> filler;                ///< on the bands that are judged

 private:
  enum class Verdict : char { whole, gaps, no_data, flat, saturated, repeated };

  template <class Sample>
  std::vector<Verdict> judge_line(const Sample* line, ScreenTally& tally) const;
  template <class Sample>
  Verdict judge_faulty(const Sample* pixel, bool may_be_saturated, ScreenTally& tally) const;
  template <class Sample>
  void fill_gaps(Sample* pixel) const;
  /// `mended` is `samples` or null.
  void sift(const std::byte* samples, Index lines, std::byte* mended);

  Cube cube_;
  std::vector<Index> bands_;
  std::vector<std::uint16_t> is_judged_;  ///< for each band of the file
  std::mutex mutex_;
  ScreenTally tally_;
};

}  // namespace tessera::hsi
