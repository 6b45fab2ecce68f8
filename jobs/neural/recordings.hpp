#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "base/workers.hpp"
#include "engine/result.hpp"
#include "engine/skipped_items.hpp"
#include "io/recordings/recording_file.hpp"
#include "io/recordings/recording_set.hpp"
#include "nn/events.hpp"
#include "nn/posture.hpp"

// What the jobs on accelerometer recordings share.
namespace tessera {

/// `own`, followed by the parameters that say which windows form events.
std::vector<Parameter> with_event_parameters(std::vector<Parameter> own);
nn::EventRule event_rule(const Parameters& parameters);

/// `own`, followed by the parameters that say how a table is read.
std::vector<Parameter> with_recording_parameters(std::vector<Parameter> own);
io::RecordingOptions recording_options(const Parameters& parameters);

/// Reads recordings on several threads, and keeps account of those that are bad or doubtful.
class RecordingReader {
 public:
  RecordingReader(std::vector<io::RecordingSource> sources, const Parameters& parameters, int threads,
                  Index memory_bytes, Timers& timers);

  [[nodiscard]] const std::vector<io::RecordingSource>& sources() const { return sources_; }

  /// At the network's rate. One that is bad or too long for the memory is noted, and comes back with no samples.
  std::vector<nn::Recording> read(std::span<const Index> numbers);
  /// Every one, for a training. Refuses a set that is too large for the memory.
  std::vector<nn::Recording> read_all(Team& alone);
  [[nodiscard]] bool is_skipped(Index number) const { return skipped_.is_skipped(number); }

  /// Collective. Adds /recordings and /skipped, and returns the summary's `recordings`, `failed_items`, `input_bytes`,
  /// `gaps`, `gap_seconds` and `warnings`. If none could be read, throws the first one's error.
  Json record(engine::Result& file, Team& team);

 private:
  void check_memory(const Path& path, Index needed_bytes) const;
  void check_gravity(Index number, const io::RecordingFile& file);
  void name_gaps(Index number, const nn::Recording& recording);
  nn::Recording read_one(Index number);

  std::vector<io::RecordingSource> sources_;
  io::RecordingOptions options_;
  Index memory_bytes_;
  Timers& timers_;
  engine::SkippedItems skipped_;
  std::atomic<Index> bytes_ = 0;
  std::atomic<Index> gaps_ = 0;
  std::atomic<Index> gap_samples_ = 0;
  Workers workers_;
};

/// Collective. This rank's recordings, in groups that can be read together in `memory_bytes`, or else singly. Every
/// rank gets equally many groups.
std::vector<std::vector<Index>> deal_recordings(std::span<const io::RecordingSource> sources, Index memory_bytes,
                                                Team& team);

}  // namespace tessera
