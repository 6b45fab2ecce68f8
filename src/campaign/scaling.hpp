#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/timers.hpp"
#include "campaign/survey.hpp"

namespace tessera::campaign {

constexpr Index largest_projected_size = 1024;

/// One size of one series: the medians over its repeats, or a projection.
struct ScalingRow {
  bool is_projection = false;
  Point point;
  std::string reduce;  ///< as it ran
  Index repeats = 0;
  double seconds = 0;
  double fastest_seconds = 0;
  double slowest_seconds = 0;
  std::array<double, activity_names.size()> busy_seconds{};
  double speedup = 0;
  double efficiency = 0;
  bool shared_cores = false;
  bool shared_gpu = false;
  std::string device;

  // What a projection starts from.
  double serial_seconds = 0;
  double input_bytes = 0;
  double output_bytes = 0;
  double reduced_bytes = 0;
};

/// One input, setting and way of reducing, over the sizes.
struct Series {
  Entry first;
  std::vector<ScalingRow> rows;  ///< measured by ascending size, then projected
};

/// For a campaign with a `[scaling]` table. Sizes with no finished task are left out.
std::vector<Series> measure_scaling(const Survey& survey);

/// What `measured` would take at a larger `size`; docs/scaling.md gives the model. Leaves out speed-up and efficiency.
ScalingRow project(const Study& study, const ScalingRow& measured, Index size);

}  // namespace tessera::campaign
