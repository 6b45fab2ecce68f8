#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "jobs/declaration.hpp"
#include "nn/events.hpp"

// What the jobs that find falls write and say.
namespace tessera {

/// /recordings, /classes, /windows and /events. The table that `export` takes by default comes first.
Schema falls_schema(bool has_windows_first);

/// One rank's rows of /windows and /events.
class FallTables {
 public:
  /// Also adds /classes.
  explicit FallTables(engine::Result& result);

  /// Keeps the windows of an excerpt in a scratch file. They are dropped unless `add` follows for that recording.
  void hold(Index recording, const nn::Findings& findings, const Path& scratch_folder);
  /// Adds a whole recording, or its last excerpt and those that were held.
  void add(Index recording, const nn::Findings& findings);
  /// Collective. The summary's `windows`, `events` and `dismissed_events`.
  Json totals(Team& team) const;

 private:
  /// The file has the starts and then the probabilities of one excerpt after another.
  struct Held {
    Index recording;
    File file;
    std::vector<std::size_t> windows{};  ///< of each excerpt
  };

  void add_windows(Index recording, const std::vector<double>& starts, const std::vector<float>& probabilities);
  void add_held(const Held& held);

  std::optional<Held> held_;
  engine::Table windows_;
  engine::Table events_;
  std::array<Index, 3> counts_{};
};

/// The summary's counts of windows and events, in words.
std::string describe_events(const Json& summary);
/// Adds a warning if the network's answers depend on how the sensor is worn.
void warn_of_frame(nn::Frame frame, Json& summary);

/// The summary's figures of a comparison with labels, and the same in words.
Json tally_fields(const nn::FallTally& tally);
std::string describe_tally(const Json& fields);
/// The names of those figures, as a campaign's `[select]` takes them.
std::vector<std::string> tally_figures(const std::string& prefix);

}  // namespace tessera
