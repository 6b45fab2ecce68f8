#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "base/workers.hpp"
#include "io/recordings/recording_file.hpp"
#include "io/recordings/recording_set.hpp"
#include "io/result/result_file.hpp"
#include "nn/events.hpp"

// What the jobs on accelerometer recordings share.
namespace tessera {

constexpr auto usual_stride = "25";
constexpr auto usual_fall_threshold = "0.9";

Parameter stride_parameter();
/// `own`, followed by the parameters that say how a table is read.
std::vector<Parameter> with_recording_parameters(std::vector<Parameter> own);
io::RecordingOptions recording_options(const Parameters& parameters);

/// A list parameter's words, which may also be joined by commas.
std::vector<std::string> listed(const Parameters& parameters, const std::string& name);

/// Reads recordings on several threads, and keeps account of those that are bad or doubtful.
class RecordingReader {
 public:
  RecordingReader(std::vector<io::RecordingSource> sources, const Parameters& parameters, int threads, Timers& timers);

  [[nodiscard]] const std::vector<io::RecordingSource>& sources() const { return sources_; }

  /// At the network's rate. A bad one is noted, and comes back with no samples.
  std::vector<nn::Recording> read(std::span<const Index> numbers);
  [[nodiscard]] bool is_skipped(Index number) const;

  /// Collective. Adds /recordings and /skipped, and returns the summary's `recordings`, `failed_items`, `input_bytes`
  /// and `warnings`. If none could be read, throws the first one's error.
  Json record(io::ResultFile& file, Team& team) const;
  void refuse_if_all_skipped() const;

 private:
  struct Notes {
    std::optional<std::string> error;
    std::vector<std::string> warnings;
    Index bytes = 0;
  };
  nn::Recording read_one(Index number);

  std::vector<io::RecordingSource> sources_;
  io::RecordingOptions options_;
  Timers& timers_;
  std::vector<Notes> notes_;
  Workers workers_;
};

/// This rank's recordings, in groups of about `group_bytes` of text. Every rank gets equally many groups.
std::vector<std::vector<Index>> deal_recordings(std::span<const io::RecordingSource> sources, Index group_bytes,
                                                Team& team);

/// Adds /classes and the table /windows.
io::Table add_window_table(io::ResultFile& file);
void append_windows(io::Table& table, Index recording, const nn::Findings& findings);

/// The summary's figures of a comparison with labels, and the same in words.
Json tally_fields(const nn::FallTally& tally);
std::string describe_tally(const Json& fields);
std::vector<std::string> tally_figures(const std::string& prefix);

}  // namespace tessera
