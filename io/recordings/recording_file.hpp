#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "nn/model.hpp"

namespace tessera::io {

constexpr Index max_recording_bytes = 1024 * mebibyte;
constexpr double min_rate = 5;
constexpr double max_rate = 10'000;

/// What the user says of a table. Each overrides what the file shows.
struct RecordingOptions {
  std::optional<double> rate{};
  std::optional<double> units_per_g{};
  std::vector<std::string> columns{};
  std::string time_column{};
  std::string label_column{};
};

/// Samples as they were logged: all of a file's, or those of a piece.
struct RecordingFile {
  std::vector<double> times;         ///< seconds from the first sample, never falling
  double step = 0;                   ///< the typical time between samples
  std::vector<float> accelerations;  ///< (sample, axis) in g; NaN where a value is missing
  std::vector<nn::Label> labels;     ///< none, or one for each sample
  std::vector<std::string> warnings;
  /// In g, as `gravity_in` finds it: near 1 if the unit is right. Nothing if the accelerations hold no gravity.
  std::optional<double> gravity{};
};

/// SisFall's text, or a table as sensor loggers save it, a few megabytes at a time. The first piece settles the rate,
/// and the first that holds gravity settles the columns and their unit.
class RecordingPieces {
 public:
  /// `labels` is a file with a label on each line, or `path` itself for a column of the table, or empty for none.
  RecordingPieces(const Path& path, const Path& labels, const RecordingOptions& options);
  ~RecordingPieces();

  [[nodiscard]] bool is_done() const;
  /// The first has at least one sample.
  RecordingFile next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// All the pieces as one.
RecordingFile read_recording(const Path& path, const Path& labels, const RecordingOptions& options);

}  // namespace tessera::io
