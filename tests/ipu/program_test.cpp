#include "emulate/ipu/program.hpp"

#include "io/cores/core_file.hpp"
#include "tests/stereo/scene.hpp"

namespace tessera::test {
namespace {

ipu::Core shipped(const std::string& name, const io::CoreOverrides& overrides = {}) {
  return io::read_core(source_folder() / "configs/ipu" / (name + ".toml"), overrides);
}

/// Returns the cycles.
Index expect_census_map(const ipu::Core& core, ImageSize size, int disparities) {
  const auto pair = box_scene(size, disparities / 4, disparities - 1);
  ipu::Plane left(size);
  ipu::Plane right(size);
  std::ranges::copy(pair.left, left.values.begin());
  std::ranges::copy(pair.right, right.values.begin());
  ipu::Machine machine(core);
  const auto map = ipu::compile(core, {size, disparities})->run(machine, left, right);
  const auto expected = reference::match(pair, {stereo::Method::census, {0, disparities, core.pattern, 7}});
  EXPECT_TRUE(std::ranges::equal(map.values, expected.disparity))
      << size.columns << "x" << size.rows << "x" << disparities;
  return machine.counters().cycles();
}

class ShippedCore : public ::testing::TestWithParam<const char*> {};

TEST_P(ShippedCore, ComputesTheCensusMapAtOddSizes) {
  const auto core = shipped(GetParam());
  expect_census_map(core, {1, 1}, 1);
  expect_census_map(core, {8, 22}, 40);
  expect_census_map(core, {19, 101}, 34);
  expect_census_map(core, {13, 3}, 2);
  for (Index columns = 28; columns <= 37; ++columns) expect_census_map(core, {columns % 7 + 1, columns}, 9);
}

TEST_P(ShippedCore, TakesAnyPattern) {
  auto core = shipped(GetParam());
  if (core.variant == ipu::Variant::sparse_census) core.variant = ipu::Variant::accelerator;
  for (const auto pattern : {stereo::Pattern::checker24, stereo::Pattern::grid16, stereo::Pattern::dense48}) {
    core.pattern = pattern;
    expect_census_map(core, {10, 45}, 11);
  }
}

TEST_P(ShippedCore, TakesAboutTwiceAsLongForTwiceTheDisparities) {
  const auto cycles = [&](int disparities) {
    return static_cast<double>(expect_census_map(shipped(GetParam()), {90, 200}, disparities));
  };
  EXPECT_THAT(cycles(48) / cycles(24), AllOf(::testing::Ge(1.3), ::testing::Le(2.1)));
}

TEST_P(ShippedCore, HasNoConstantOfItsOwn) {
  const auto core = shipped(GetParam());
  const auto base = shipped("original");
  EXPECT_TRUE(core.units == base.units && core.dma == base.dma);
  EXPECT_EQ(core.registers, base.registers);
}

INSTANTIATE_TEST_SUITE_P(Ipu, ShippedCore,
                         ::testing::Values("original", "accelerator", "sparse-census", "hamming-instruction", "bamem",
                                           "merged", "no-bamem-writes", "vmem-as-bamem", "chosen"));

TEST(IpuProgram, AdaptsToAnyNumberOfUnits) {
  for (const auto* name : {"bamem", "merged", "no-bamem-writes", "vmem-as-bamem"}) {
    for (const Index accelerators : {2, 3, 5, 16}) {
      SCOPED_TRACE(std::string(name) + " " + std::to_string(accelerators));
      expect_census_map(shipped(name, {accelerators, accelerators % 4 + 1}), {6, 139}, 10);
    }
  }
}

TEST(IpuProgram, AdaptsToOtherLatencies) {
  for (const auto* name : {"original", "merged", "chosen"}) {
    for (const int latency : {1, 7, 255}) {
      auto core = shipped(name);
      for (auto& unit : core.units) {
        unit.latency = unit.store_latency = latency;
        unit.interval = latency == 7 ? 9 : 1;
      }
      expect_census_map(core, {5, 41}, 6);
    }
  }
}

}  // namespace
}  // namespace tessera::test
