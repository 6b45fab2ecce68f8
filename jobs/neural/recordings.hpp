#pragma once

#include <atomic>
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
  /// A sample is kept in its recording, in the signal of a batch, and on the device.
  static constexpr Index bytes_per_sample = 48;

  RecordingReader(engine::Context& context, std::vector<io::RecordingSource> sources,
                  const io::RecordingOptions& options);

  /// Collective. Deals the recordings by their size, and calls `stage` for batches of this rank's, at the network's
  /// rate. One that is bad or too long for the memory is skipped.
  void stream(engine::Load limits,
              const std::function<void(std::span<const Index> numbers, std::vector<nn::Recording>&)>& stage);

  /// Collective. Adds /recordings and /skipped, and returns the summary's `recordings`, `failed_items`, `input_bytes`,
  /// `gaps`, `gap_seconds` and `warnings`. If none could be read, throws the first one's error.
  Json record(engine::Result& result);

  const std::vector<io::RecordingSource> sources;

 private:
  struct Item {
    Index bytes = 0;                          ///< once it is resampled
    std::optional<io::RecordingFile> file{};  ///< until then
    nn::Recording recording{};
  };

  Item read(Index number, Index max_bytes);
  void resample(Index number, Item& item);
  void check_gravity(Index number, const io::RecordingFile& file);
  void name_gaps(Index number, const nn::Recording& recording);

  engine::Context& context_;
  io::RecordingOptions options_;
  engine::Lease list_memory_;
  engine::SkippedItems skipped_;
  std::atomic<Index> bytes_ = 0;
  std::atomic<Index> gaps_ = 0;
  std::atomic<Index> gap_samples_ = 0;
};

}  // namespace tessera
