#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "engine/skipped_items.hpp"
#include "engine/stream.hpp"
#include "io/recordings/recording_file.hpp"
#include "io/recordings/recording_set.hpp"
#include "jobs/declaration.hpp"
#include "nn/posture.hpp"

// How the jobs on accelerometer recordings read them.
namespace tessera {

void declare_event_rule(Fields& fields, nn::EventRule& rule);
void declare_reading(Fields& fields, io::RecordingOptions& options);
void check_reading(const io::RecordingOptions& options);

/// A task's recordings, as a source for `engine::stream`. It keeps account of those that are bad or doubtful.
class RecordingReader {
 public:
  using Stage = std::function<void(std::span<const Index> numbers, std::vector<nn::Recording>&)>;

  /// A sample is kept in its recording, in the signal of a batch, and on the device.
  static constexpr Index bytes_per_sample = 48;

  RecordingReader(engine::Context& context, std::vector<io::RecordingSource> sources,
                  const io::RecordingOptions& options);

  /// Lets `stream` give a long recording as excerpts for windows of that length, so that memory does not grow with it.
  /// If a fault comes to light after the first excerpt, the recording is skipped and its last excerpt never
  /// comes, so the stage must hold back what it finds until then.
  void cut_into_excerpts(Index window) { window_ = window; }

  /// Collective. Deals the recordings by their size, and calls `stage` for batches of this rank's, at the network's
  /// rate. One that is bad or too long for the memory is skipped.
  void stream(engine::Load limits, const Stage& stage);

  /// Collective. Adds /recordings and /skipped, and returns the summary's `recordings`, `failed_items`, `input_bytes`,
  /// `gaps`, `gap_seconds` and `warnings`. If none could be read, throws the first one's error.
  Json record(engine::Result& result);

  const std::vector<io::RecordingSource> sources;

 private:
  class OpenRecording;
  struct Item;

  Item read(Index number, Index max_samples);
  /// Reads the rest of an item. Returns false if it was skipped.
  bool read_rest(Index number, Item& item, Index max_samples, const std::function<void()>& on_excerpt);
  /// Refuses a recording without gravity or, if the user gave the unit, returns a warning.
  [[nodiscard]] std::optional<std::string> check_gravity(Index number, const io::RecordingFile& file) const;
  void finish(Index number, Item& item);

  engine::Context& context_;
  io::RecordingOptions options_;
  std::optional<Index> window_;
  engine::Lease list_memory_;
  engine::SkippedItems skipped_;
  std::atomic<Index> bytes_ = 0;
  std::atomic<Index> gaps_ = 0;
  std::atomic<Index> gap_samples_ = 0;
};

}  // namespace tessera
