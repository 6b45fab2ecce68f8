#include <numeric>
#include <random>

#include "dpm/calibration.hpp"
#include "dpm/mining.hpp"
#include "tests/dpm/scanning.hpp"

namespace tessera::test {
namespace {

learn::SvmEntry entry_of(int example, int label, const std::vector<float>& features) {
  learn::SvmEntry entry{{{example}, label, 0}, {}};
  for (const float feature : features)
    entry.features.push_back(static_cast<std::int16_t>(feature / learn::feature_unit));
  return entry;
}

TEST(LatentSvm, ReachesTheMinimumThatIsWorkedOutOnPaper) {
  // The objective is (a^2 + b^2 + c^2) / 2 + max(0, 1 - 2a + c) + 0.5 max(0, 1 + a, 1 + b), with c >= 0.2.
  // So c = 0.2, and b = 0 while a > b. Then a = 0.6, where the first loss ends and the slope is 0.6 + 0.5.
  std::vector entries{entry_of(0, 1, {2, 0, -1}), entry_of(1, -1, {1, 0, 0}), entry_of(1, -1, {0, 1, 0})};
  std::vector<float> weights{-3, 5, 1};
  const auto objectives = learn::solve_svm(
      entries, {.negative_cost = 0.5, .bounded = {2}, .lower_bound = 0.2F, .tolerance = 1e-6}, weights, {});
  EXPECT_THAT(weights, ::testing::Pointwise(::testing::FloatNear(1e-3F), {0.6F, 0.0F, 0.2F}));
  EXPECT_NEAR(objectives.front(), 17.5 + 8 + 3, 1e-6);
  EXPECT_NEAR(objectives.back(), 0.2 + 0.8, 1e-4);
  EXPECT_TRUE(std::ranges::is_sorted(objectives, std::greater()));
}

TEST(Mixture, TheWeightsTimesAnExampleAreTheDetectorsScore) {
  std::mt19937 random(1);
  dpm::PlanarImage planar{{70, 90}, std::vector<std::uint8_t>(std::size_t{3} * 70 * 90)};
  for (auto& sample : planar.planes) sample = random() % 256;
  auto mixture = dpm::design_mixture({{1, 1, 20, 12}, {1, 1, 12, 24}}, 2);
  ASSERT_TRUE(mixture.extra_octave);
  engine::Device device({});
  auto settings = roomy;
  settings.traces_parts = true;
  for (const bool has_parts : {false, true}) {
    if (has_parts) mixture.add_parts(3, 4);
    for (float& weight : mixture.weights) weight = std::uniform_real_distribution(-0.05F, 0.05F)(random);
    for (const auto& view : mixture.views)
      std::generate_n(&mixture.centre[view.first_weight], view.filter_weights(), [&] { return random() % 200; });
    dpm::Detector detector(device, {{mixture.model(2), INFINITY}}, settings);
    const auto entries = dpm::hard_negatives(detector, mixture, planar, {}, {.one_in = 8}, 1000);
    ASSERT_GT(entries.size(), 100);
    for (const auto& [head, features] : entries) {
      const double product =
          std::inner_product(features.begin(), features.end(), &mixture.weights[head.first_weight], 0.0);
      // Each feature is rounded to a 2048th.
      ASSERT_NEAR(product * learn::feature_unit, head.score, 1e-3) << "component " << head.key.back();
    }
  }
}

TEST(Calibration, AsManyDetectionsPassTheThresholdAsThereAreObjects) {
  EXPECT_NEAR(dpm::break_even_threshold({2, {1, 1}, {-0.5F, -0.5F}}, -1.2F), 0.25, 0.02);
  // The best F1 is that of the first two alone. Four pass between the second false positive and the third true one.
  const auto found = dpm::calibrate({{4, {3, 2.5F, -0.5F}, {1, 0.5F}}, {{3, 0.7F}, {-0.5F, -2}}, 0.8F}, -1.2F);
  EXPECT_NEAR(found.working_threshold, 0, 0.02);
  EXPECT_THAT((std::array{found.precision, found.recall}), ElementsAre(0.5, 0.5));
  // The pre-filter spares the true positive that passes, and no other.
  EXPECT_FLOAT_EQ(found.prefilter_threshold, 0.6F);
  EXPECT_EQ(dpm::break_even_threshold({3, {1}, {0}}, -1.2F), -1.2F);
}

}  // namespace
}  // namespace tessera::test
