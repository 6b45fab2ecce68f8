#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/result.hpp"
#include "io/result/stored_result.hpp"
#include "jobs/declaration.hpp"
#include "team/team.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using Maps = InFolder;

TEST_F(Maps, OfTasksThatOverlapAreEachWhole) {
  // Over 64 MiB, so that a part goes to the disk while the rest is written.
  constexpr Index planes = 3;
  constexpr Index lines = 2101;
  constexpr Index samples = 2700;
  constexpr Index tile_lines = 700;
  std::vector<std::uint32_t> counting(planes * lines * samples + 3);
  std::iota(counting.begin(), counting.end(), 1U << 30);
  const auto* const values = reinterpret_cast<const float*>(counting.data());

  Team team{Placement{}};
  engine::Context context(team);
  const auto schema = [] { return Schema{dimension("plane", "plane"), {"map", {"plane", "y", "x"}, "map"}}; };
  std::vector<std::shared_future<Outcome>> outcomes;
  for (Index number = 0; number < 3; ++number) {
    const Task task{{}, at(std::to_string(number) + ".h5"), Parameters(with_common_parameters({})), "owner"};
    outcomes.push_back(run_task(context, task, "map", schema, [&](tessera::Run& run) {
      run.result.add_image_dimensions(lines, samples);
      run.result.add_counting_dimension("plane", planes);
      const auto write = run.result.add_maps({run.result.spec("map")}, tile_lines);
      for (Index first = 0; first < lines; first += tile_lines) {
        write({first, std::min(tile_lines, lines - first)}, values + number + first * planes * samples);
      }
      return Json::object();
    }));
  }

  for (Index number = 0; number < 3; ++number) {
    outcomes[number].get();
    const auto map = io::StoredResult(at(std::to_string(number) + ".h5"), {"map"}, "a map").floats("map");
    for (Index row = 0; row < planes * lines; ++row) {
      const Index first = row % lines / tile_lines * tile_lines;
      const Index in_tile = row / lines * std::min(tile_lines, lines - first) + row % lines - first;
      const float* const expected = values + number + (first * planes + in_tile) * samples;
      ASSERT_TRUE(std::equal(expected, expected + samples, map.begin() + row * samples)) << number << ", " << row;
    }
  }
}

}  // namespace
}  // namespace tessera::test
