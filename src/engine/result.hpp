#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/georeference.hpp"
#include "base/job.hpp"
#include "base/lines.hpp"
#include "base/timers.hpp"
#include "base/workers.hpp"
#include "engine/table.hpp"

namespace tessera::engine {

class Store;

/// As `WriteLines`, for rows that are counted through all frames. Only a single frame may come in parts.
using WriteFrames = std::function<std::shared_future<void>(LineRange, const void*)>;

/// A result in the making, in a file or in memory. Small arrays are copied, and stored by the first rank; all ranks
/// write maps. It takes only the datasets of its job's schema, and a dimension before the datasets that use it.
class Result {
 public:
  struct State;
  explicit Result(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// The schema's entry, with the sizes that its dimensions have here. For coordinates, give their `size`.
  [[nodiscard]] ArraySpec spec(std::string_view name, Index size = 0) const;

  /// Numbers, or texts.
  template <class Values>
  void add(std::string_view name, const Values& values) {
    add(spec(name, std::ssize(values)), values);
  }
  /// For a `spec` that was amended: with the units of the input, say.
  void add(const ArraySpec& spec, std::span<const double> values);
  void add(const ArraySpec& spec, std::span<const float> values);
  void add(const ArraySpec& spec, std::span<const Index> values);
  void add(const ArraySpec& spec, std::vector<std::string> texts);
  /// Adds coordinates that count from 0.
  Dimension add_counting_dimension(std::string_view name, Index size);
  /// Adds /y and /x, which it returns in that order. With a `place` it adds /crs, to which later maps then refer.
  std::pair<Dimension, Dimension> add_image_dimensions(Index lines, Index samples,
                                                       const std::optional<Georeference>& place = std::nullopt);
  /// Adds a CF grid mapping.
  void add_grid_mapping(const std::string& name, const Georeference& place);
  /// Adds /skipped unless there are no `rows`. They index the result's `list` ("images"), of which one is an `item`.
  void add_skipped(const std::string& list, const std::string& item, const std::vector<Index>& rows,
                   const std::vector<std::string>& reasons);

  /// Collective. Adds single-precision maps whose last dimensions are y and x. The writer takes the planes of all of
  /// them, one map after another, in tiles that start at multiples of `tile_lines`.
  WriteLines add_maps(const std::vector<ArraySpec>& maps, Index tile_lines);
  /// Collective. Adds a (frame, y, x) map of the schema's type.
  WriteFrames add_frames(const ArraySpec& spec);

  /// The schema's datasets along that dimension, in its order, but for those `left_out`.
  [[nodiscard]] TableSpec table_spec(std::string_view dimension, const std::vector<std::string>& left_out = {}) const;
  /// Every rank adds the same tables in the same order, and appends its own rows. If the dimension is there already, as
  /// a list of names is, the table must get a row for each of its places.
  Table add_table(TableSpec spec);

  /// Root attributes, besides those that every result has.
  void set_attribute(const std::string& name, const std::string& text);
  void set_attribute(const std::string& name, Index number);
  void set_attribute(const std::string& name, double number);

  /// A temporary name for another output of the task. It is renamed just before the result, or removed on failure.
  Path add_companion(const Path& final_path);

  /// Collective. Throws away all that was added.
  void start_over();

 private:
  friend class ResultWriter;
  std::shared_ptr<State> state_;
};

/// Writes a team's results. A team of one writes on threads of its own, while its next task computes.
class ResultWriter {
 public:
  struct Order {
    Team& team;
    std::string job;
    Schema (*schema)();
    const Task& task;
    std::function<std::unique_ptr<Store>()> make_store;  ///< collective
    std::shared_ptr<Timers> timers;
  };

  /// Collective. `fill` adds the datasets and returns the job's own summary, with `backend` and `reduce` in it. If it
  /// throws on any rank, all ranks throw, and nothing is left. The future is ready once the result is whole.
  std::shared_future<Outcome> write(const Order& order, const std::function<Json(Result&)>& fill);

 private:
  /// Tasks take turns, so that one result goes to the disk while the next is written.
  std::array<std::optional<Workers>, 2> writers_;
  std::size_t tasks_ = 0;
};

}  // namespace tessera::engine
