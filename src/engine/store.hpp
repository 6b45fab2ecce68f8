#pragma once

#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arrays.hpp"
#include "base/file.hpp"
#include "base/lines.hpp"

namespace tessera {
class Team;
}

namespace tessera::engine {

/// The version of the layout that this build writes, and the newest that it reads.
constexpr Index result_format_version = 1;

/// Where a result goes: into a file, or into arrays. `Result` says who writes what, and when. In a team of several the
/// maps come first, and the first rank adds all else after `end_maps`.
class Store {
 public:
  virtual ~Store() = default;

  /// Collective. Chunks are compressed; without a `chunk` shape the map is stored plainly.
  virtual void add_map(const ArraySpec& spec, SampleType type, const std::vector<Index>& chunk) = 0;
  /// Writes a range of one axis of a map or a column, counted from the last, and all of the others.
  virtual void write(const std::string& name, int axis_from_last, LineRange range, const void* values) = 0;
  /// Collective, in a team of several.
  virtual void end_maps() = 0;
  /// On the other ranks, while the first adds the rest.
  virtual void sync_maps() {}

  /// Gives a map or a column its dimensions and attributes.
  virtual void label(const ArraySpec& /*spec*/) {}
  /// As `add_map`, on the first rank alone.
  virtual void add_column(const ArraySpec& spec, SampleType type, const std::vector<Index>& chunk) = 0;
  virtual void add_array(const ArraySpec& spec, SampleType type, const void* values) = 0;
  virtual void add_texts(const ArraySpec& spec, const std::vector<std::string>& texts) = 0;
  virtual void set_attribute(const std::string& name, const RootAttribute& value) = 0;
  /// What is stored so far.
  virtual Index bytes() = 0;
  virtual void close() {}
  /// Makes the closed result appear, whole.
  virtual void publish() {}
  /// On every rank, after a failure. Leaves nothing behind, and never throws.
  virtual void discard() = 0;

  /// A temporary name that all ranks can write to; unset if the result is in memory.
  [[nodiscard]] virtual std::optional<Path> temporary_path(const std::string& /*part*/) const { return std::nullopt; }
  /// A temporary name for another output, which appears with the result.
  virtual Path add_companion(const Path& final_path) = 0;
};

/// Collective. Fills `arrays` on the team's first rank. With a `card`, maps lie on that GPU.
std::unique_ptr<Store> memory_store(Team& team, std::shared_ptr<ArraySet> arrays, std::optional<int> card);

/// Calls `copy(offset, bytes)` for each run of a dense array that `Store::write` fills.
template <class Copy>
void for_each_run(std::span<const Index> shape, Index sample_bytes, int axis_from_last, LineRange range,
                  const void* values, const Copy& copy) {
  const auto axis = shape.end() - 1 - axis_from_last;
  const Index planes = std::accumulate(shape.begin(), axis, Index{1}, std::multiplies{});
  const Index step = std::accumulate(axis + 1, shape.end(), sample_bytes, std::multiplies{});
  const auto* run = static_cast<const std::byte*>(values);
  for (Index plane = 0; plane < planes; ++plane, run += range.count * step)
    copy((plane * *axis + range.first) * step, std::span(run, range.count * step));
}

}  // namespace tessera::engine
