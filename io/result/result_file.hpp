#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/georeference.hpp"
#include "base/job.hpp"
#include "base/lines.hpp"
#include "base/sample_type.hpp"
#include "base/timers.hpp"
#include "base/workers.hpp"
#include "io/result/array_spec.hpp"
#include "io/result/table.hpp"

namespace tessera::io {

/// The version of the layout that this build writes, and the newest that it reads.
constexpr Index result_format_version = 1;

/// As `WriteLines`, for consecutive frames.
using WriteFrames = std::function<std::shared_future<void>(LineRange, const void*)>;

/// A result in the making. Small arrays are copied, and stored by the first rank; all ranks write maps.
class ResultFile {
 public:
  struct State;
  explicit ResultFile(std::shared_ptr<State> state) : state_(std::move(state)) {}

  void add(const ArraySpec& spec, std::span<const double> values);
  void add(const ArraySpec& spec, std::span<const float> values);
  void add(const ArraySpec& spec, std::span<const Index> values);
  void add(const ArraySpec& spec, const std::vector<std::string>& texts);
  /// Adds a list of names, such as /images, which is also the dimension that is returned.
  Dimension add_names(const std::string& name, const std::vector<std::string>& names, const std::string& long_name);
  /// Adds coordinates that count from 0.
  Dimension add_counting_dimension(const std::string& name, Index size, const std::string& long_name);
  /// Adds /y and /x, which it returns in that order. With a `place` it adds /crs, to which later maps then refer.
  std::pair<Dimension, Dimension> add_image_dimensions(Index lines, Index samples,
                                                       const std::optional<Georeference>& place = std::nullopt);
  /// Adds a CF grid mapping.
  void add_grid_mapping(const std::string& name, const Georeference& place);

  /// Collective. Adds single-precision maps whose last dimensions are y and x. The writer takes the planes of all of
  /// them, one map after another, in tiles that start at multiples of `tile_lines`.
  WriteLines add_maps(const std::vector<ArraySpec>& maps, Index tile_lines);

  /// Collective. Adds a (frame, y, x) map, which is written in whole frames.
  WriteFrames add_frames(const ArraySpec& spec, SampleType type);

  /// Every rank adds the same tables in the same order, and appends its own rows.
  Table add_table(TableSpec spec);

  /// Root attributes, besides those that every result has.
  void set_attribute(const std::string& name, const std::string& text);
  void set_attribute(const std::string& name, Index number);
  void set_attribute(const std::string& name, double number);

  /// A temporary name for another output of the task. It is renamed just before the result, or removed on failure.
  Path add_companion(const Path& final_path);

 private:
  std::shared_ptr<State> state_;
};

/// Writes the results of one runner. A team of one writes on threads of its own, while its next task computes.
class ResultWriter {
 public:
  ResultWriter(Team& team, std::string job);

  /// Collective. `fill` adds the datasets and returns the job's own summary, with `backend` and `reduce` in it. If it
  /// throws on any rank, all ranks throw, and no file is left.
  std::shared_future<Outcome> write(const Task& task, const std::function<Json(ResultFile&, Timers&)>& fill);

 private:
  Team& team_;
  std::string job_;
  /// Tasks take turns, so that one result goes to the disk while the next is written.
  std::array<Workers, 2> writers_;
  std::size_t tasks_ = 0;
};

}  // namespace tessera::io
