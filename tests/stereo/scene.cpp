#include "tests/stereo/scene.hpp"

#include <cmath>

namespace tessera::test {

GreyPair box_scene(ImageSize size, int far, int near, unsigned seed) {
  const auto noise = [seed](Index y, Index x, Index layer) {
    auto bits = static_cast<std::uint64_t>(((y * 70001 + x) * 4 + layer) * 1009 + seed) * 0x9E3779B97F4A7C15U;
    return static_cast<int>((bits ^ bits >> 29) * 0xBF58476D1CE4E5B9U >> 58);
  };
  const auto is_in_box = [&](Index y, Index x) { return 3 * y / size.rows == 1 && 3 * x / size.columns == 1; };
  const auto wall = [&](Index y, Index x) { return 8 * y / size.rows == 7 ? 40 : noise(y, x, 0); };
  GreyPair pair{size, {}, {}};
  for (Index y = 0; y < size.rows; ++y) {
    for (Index x = 0; x < size.columns; ++x) {
      pair.left.push_back(is_in_box(y, x) ? 190 + noise(y, x, 1) : wall(y, x));
      pair.right.push_back((is_in_box(y, x + near) ? 190 + noise(y, x + near, 1) : wall(y, x + far)) +
                           noise(y, x, 2) / 22);
    }
  }
  return pair;
}

Words write_pair(const InFolder& test, const GreyPair& pair, const std::string& name) {
  return {test.write("left/" + name + ".pgm", as_pnm(grey_image(pair.size, pair.left))),
          test.write("right/" + name + ".pgm", as_pnm(grey_image(pair.size, pair.right)))};
}

std::vector<double> map_in(const std::string& result, const std::string& dataset) {
  auto values = Result(result).read_numbers(dataset);
  for (double& value : values) value = std::isnan(value) ? no_disparity : value;
  return values;
}

Json run_into(const std::string& result, const Words& arguments, int ranks, int code) {
  const auto run = tessera(arguments + Words{"-o", result, "--overwrite", "--json"}, ranks);
  if (run.code != code) throw SystemError("tessera exited " + std::to_string(run.code) + ": " + run.err);
  return Json::parse(run.out);
}

std::string refusal_in(const InFolder& test, const Words& arguments, int ranks) {
  const auto before = test.files();
  const auto run = tessera(arguments + Words{"-o", test.at("refused.h5")}, ranks);
  EXPECT_EQ(run.code, 2) << run.err;
  EXPECT_EQ(test.files(), before);
  return run.err;
}

}  // namespace tessera::test
