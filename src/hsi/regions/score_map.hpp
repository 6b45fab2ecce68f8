#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/lines.hpp"
#include "engine/context.hpp"

namespace tessera::hsi {

/// How the scores of the background are distributed. Their spread is measured on a scale that makes them about normal.
enum class ScoreKind {
  normal,          ///< a matched filter
  chi_square,      ///< RX
  squared_cosine,  ///< ACE
  angle            ///< the spectral angle, where less is nearer
};

struct Scores {
  ScoreKind kind = ScoreKind::normal;
  Index planes = 1;       ///< one for each target. A pixel counts for the target that it scores best for
  double deviations = 6;  ///< the default threshold lies so many robust standard deviations from the median
  /// For a single plane: another plane of the tiles, with each score's noise. A pixel must pass `deviations` of that
  /// too.
  Index noise_plane = -1;
};

/// One rank's lines of a score map, kept until the threshold is known: in memory if they are small, or else in a
/// scratch file. They are kept as strengths, of which more is always nearer: the scores, or minus the angles.
class ScoreMap {
 public:
  /// Lines of each pixel's best strength, and of the plane that has it. With one plane there are no `planes`,
  /// unless it has a noise plane: then 1 marks a pixel that does not pass its noise.
  struct Piece {
    LineRange lines;
    std::span<const float> strengths;
    std::span<const std::int32_t> planes;
  };

  ScoreMap(engine::Context& context, const Scores& scores, Index lines, Index samples, const Path& scratch_folder);

  /// Takes the (plane, line, sample) scores of the lines that come next.
  void add(LineRange lines, const float* values);
  /// Forgets the lines that were added.
  void clear() {
    sample_.clear();
    held_ = {};
  }
  /// Collective. Each plane's default threshold, as a score; NaN if too few pixels have one.
  [[nodiscard]] std::vector<double> default_thresholds() const;

  [[nodiscard]] Index pieces() const { return divide_up(held_.count, piece_lines_); }
  /// Valid until the next call.
  Piece piece(Index number);

  /// The score of a strength, and the strength of a score, are this times the other.
  [[nodiscard]] float sign() const { return scores.kind == ScoreKind::angle ? -1 : 1; }

  const Scores scores;
  const Index samples;
  std::optional<Index> degrees_of_freedom;  ///< of scores that are chi-square within one cover, if that is known

 private:
  struct Buffers {
    std::vector<float> strengths;
    std::vector<std::int32_t> planes;
  };
  [[nodiscard]] bool has_planes() const { return scores.planes > 1 || scores.noise_plane >= 0; }
  void sample(LineRange lines, const float* values);
  void keep_best(std::span<const float> first_plane, Index plane_stride, Index place);

  engine::Context& context_;
  Buffers& buffers_;  ///< all lines, or one piece of them
  Index piece_lines_;
  Index stride_;               ///< between the pixels that the spread is measured on
  std::vector<float> sample_;  ///< (pixel, plane)
  LineRange held_;
  engine::Lease lease_;
  std::optional<File> scratch_;
};

}  // namespace tessera::hsi
