#pragma once

#include <atomic>
#include <map>

#include "base/schema.hpp"
#include "engine/result.hpp"
#include "engine/spool.hpp"
#include "engine/store.hpp"
#include "team/team.hpp"

namespace tessera::engine {

/// In a team of one, every step runs on the writer's thread. In a larger team the maps are written as they come, and
/// the other steps wait until the first rank has the store to itself, since parallel HDF5 cannot store text.
struct Result::State : std::enable_shared_from_this<State> {
  using Step = std::function<void(Store&)>;

  State(const ResultWriter::Order& order, Workers& writer);

  void perform(const Step& step);
  /// A failure on the writer's thread is thrown by the next call, or by `complete`.
  std::shared_future<void> on_every_rank(Step step, bool collective);
  void on_first_rank(Step step);

  template <class T>
  void add_array(const ArraySpec& spec, SampleType type, std::span<const T> values) {
    require(spec.size() == std::ssize(values), "a result's array does not match its dimensions");
    note_size(spec);
    on_first_rank([spec, type, copy = std::vector(values.begin(), values.end())](Store& store) {
      store.add_array(spec, type, copy.data());
    });
  }
  void add_texts(const ArraySpec& spec, std::vector<std::string> texts);
  void add_map(ArraySpec map, SampleType type, Index chunk_lines);
  void note_size(const ArraySpec& spec);
  /// The schema's entry, which a job must have for all that it writes.
  [[nodiscard]] const Dataset& declared(std::string_view name) const;
  [[nodiscard]] Dimension sized(const std::string& dimension) const;

  /// Collective.
  void merge_tables();
  /// On the first rank, with the store to itself.
  Outcome complete(Json summary, std::array<double, activity_names.size()> others_busy);
  Outcome publish(Outcome outcome);
  void discard();

  const ResultWriter::Order order;  ///< its task is gone once `write` has returned
  Team& team = order.team;
  const Task task = order.task;
  const CommonOptions options = common_options(task);
  const Schema schema;
  Workers& writer;
  Timers& timers = *order.timers;
  std::unique_ptr<Store> store;
  std::map<std::string, Index> sizes;  ///< of the dimensions so far
  bool is_placed = false;
  std::vector<Step> postponed;
  std::vector<std::shared_ptr<Spool>> spools;
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
};

}  // namespace tessera::engine
