#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "team/node.hpp"
#include "team/stop.hpp"

namespace tessera {

/// The ranks that work on one task. All MPI calls are made here, from the main thread.
///
/// Inside `together`, any rank may throw at any point. Every collective verb begins by asking whether a rank has
/// failed, and a failing rank answers from the end of `together`; so all ranks leave with the same error, and none
/// waits.
class Team {
 public:
  /// All ranks that the launcher started, or this process alone. Starts MPI only under a launcher, and ends it when
  /// the team is destroyed. Sets the number of OpenMP threads.
  static Team launch(StopFlag stop);
  /// Collective. The ranks of a communicator, as `MPI_Comm_c2f` gives it, of an MPI that the caller has started.
  static Team borrow(int communicator, StopFlag stop);

  /// This process alone, with no use of MPI.
  explicit Team(Placement placement, StopFlag stop = {});
  Team(Team&&) noexcept;
  Team& operator=(Team&&) = delete;
  ~Team();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const StopFlag& stop() const { return stop_; }
  /// This rank by itself, with the same flag.
  [[nodiscard]] Team alone() const { return Team(placement_, stop_); }
  /// The communicator as `MPI_Comm_c2f` gives it, for libraries that need one. Only for a team of several.
  [[nodiscard]] int communicator_handle() const;

  /// Collective. Runs `work`; if it throws on any rank, all ranks throw the error of the lowest that failed.
  void together(const std::function<void()>& work);
  /// Collective. Throws if another rank has failed. Goes before each collective call of another library.
  void agree();
  /// Collective. As `agree`, and also throws if any rank's flag asks for a stop.
  void poll_stop();

  /// Collective, in place. For `std::int64_t` and `double`.
  template <class T>
  void sum(std::span<T> values);
  template <class T>
  void max(std::span<T> values);
  Index min(Index value);

  /// Collective. Every rank gets the first rank's values.
  void broadcast_bytes(std::span<std::byte> bytes);
  template <class T>
  void broadcast(std::span<T> values) {
    broadcast_bytes(std::as_writable_bytes(values));
  }
  /// As above, for a vector or string whose size only the first rank knows.
  template <class Sequence>
  void broadcast_resized(Sequence& values) {
    auto size = values.size();
    broadcast(std::span(&size, 1));
    values.resize(size);
    broadcast(std::span(values));
  }

  /// Collective. Every rank's text, in rank order.
  std::vector<std::string> gather(const std::string& text);

  /// Collective. The first rank takes every rank's bytes, one after another in rank order. `take` must not throw.
  void collect(std::string bytes, const std::function<void(std::string)>& take);

  /// Collective. Teams of `ranks` consecutive ranks, of which this rank's is returned.
  Team split(int ranks);

  /// Collective. Half of a rank's share of its node's memory, the same on all.
  Index auto_memory_bytes();

  /// About the team and its machines. The summary of the task in progress will carry it, once.
  void warn(std::string warning) { warnings_.insert(std::move(warning)); }
  std::set<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct Communicator;
  Team(std::unique_ptr<Communicator> communicator, Placement placement, StopFlag stop);
  void settle(const Error* own_failure, bool stop_asked);

  std::unique_ptr<Communicator> communicator_;
  Placement placement_;
  StopFlag stop_;
  std::set<std::string> warnings_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace tessera
