#pragma once

#include <functional>

#include "base/progress.hpp"
#include "engine/tile_sink.hpp"
#include "engine/tile_stream.hpp"
#include "stereo/matcher.hpp"
#include "team/team.hpp"

namespace tessera::stereo {

struct Sequence {
  Work work;
  Index frames = 0;
  Index decoding_bytes = 0;  ///< what reading one pair takes, besides its grey levels
  Index memory_bytes = 0;
  Index device_bytes = 0;  ///< 0 for all that is free
};

/// Deals frames to the ranks of a team, and streams each rank's through its device in batches.
class SequenceMatcher {
 public:
  /// Fills both sides, or returns false. Several threads call it at once.
  using ReadPair = std::function<bool(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right)>;
  /// Takes maps in host memory, which stay until the future is ready. Called equally often on every rank, perhaps
  /// with no frames.
  using WriteMaps = std::function<std::shared_future<void>(LineRange frames, const Maps& maps)>;

  explicit SequenceMatcher(Team& team);

  /// Collective. Refuses a pair that does not fit the memory.
  void open(const Sequence& sequence);
  /// Collective.
  void run(const ReadPair& read, const WriteMaps& write, Timers& timers, Progress& progress);

  /// This rank's part of so many frames. Ranks differ by at most one.
  [[nodiscard]] LineRange share_of(Index frames) const;
  [[nodiscard]] engine::Device& device() { return device_; }
  [[nodiscard]] Index batch_frames() const { return share_.tile_lines; }

 private:
  struct Plan {
    Index batch_frames;
    int threads;
    int readers;
  };

  [[nodiscard]] Index host_bytes(const Plan& plan) const;
  [[nodiscard]] Index device_bytes(const Plan& plan) const;
  [[nodiscard]] Plan plan_within_memory() const;
  [[nodiscard]] Index maps_bytes_per_frame() const;

  Team& team_;
  engine::Device device_;
  Sequence sequence_;
  Strip share_;
  int readers_ = 1;
  Matcher matcher_{device_};
  std::optional<Workers> pool_;
  std::optional<engine::TileStream> stream_;
  engine::TileSink sink_{device_};
};

}  // namespace tessera::stereo
