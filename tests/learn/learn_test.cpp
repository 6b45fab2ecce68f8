#include <cmath>

#include "learn/average_precision.hpp"
#include "learn/linear.hpp"
#include "learn/wide_logistic.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using learn::Verdict;

TEST(Matcher, FollowsTheVocRule) {
  const std::vector<learn::TrueObject> objects{{{1, 1, 10, 10}}, {{21, 1, 30, 10}, true}};
  learn::Matcher matcher(objects);
  EXPECT_EQ(matcher.match({1, 1, 10, 4}), Verdict::false_positive);
  EXPECT_EQ(matcher.match({1, 1, 10, 5}), Verdict::true_positive) << "an overlap of exactly one half counts";
  EXPECT_EQ(matcher.match({1, 1, 10, 10}), Verdict::false_positive) << "the object is taken";
  EXPECT_EQ(matcher.match({21, 1, 30, 10}), Verdict::ignored);
  EXPECT_EQ(matcher.match({21, 1, 30, 10}), Verdict::ignored);
}

TEST(Matcher, ACrowdExcusesWhatLiesInsideItAndHidesNoObject) {
  const std::vector<learn::TrueObject> objects{{{1, 1, 100, 100}, true, true}, {{1, 1, 100, 80}}};
  learn::Matcher matcher(objects);
  EXPECT_EQ(matcher.match({1, 1, 100, 100}), Verdict::true_positive);
  EXPECT_EQ(matcher.match({1, 1, 100, 80}), Verdict::ignored) << "a second box on an object in a crowd";
  EXPECT_EQ(matcher.match({96, 1, 105, 10}), Verdict::ignored);
  EXPECT_EQ(matcher.match({97, 1, 106, 10}), Verdict::false_positive);
}

TEST(AveragePrecision, MatchesACaseWorkedOutOnPaper) {
  // By falling score: hit, miss, hit, hit, miss. Precision is 1 up to a recall of 0.1, and 3/4 up to 0.3.
  learn::PrecisionRecall curve{10, {5, 3, 2}, {}};
  curve.misses = learn::count_misses(curve.hits, std::vector<float>{1, 4});
  EXPECT_THAT(curve.misses, ElementsAre(0, 1, 1, 2));
  EXPECT_DOUBLE_EQ(curve.average_precision(), (2 * 1 + 2 * 0.75) / 11);
  EXPECT_DOUBLE_EQ(curve.precision(), 0.6);
  EXPECT_DOUBLE_EQ(curve.recall(), 0.3);
}

TEST(AveragePrecision, IsNanWithoutObjectsAndZeroWithoutHits) {
  EXPECT_TRUE(std::isnan(learn::PrecisionRecall{0, {}, {3}}.average_precision()));
  EXPECT_EQ((learn::PrecisionRecall{2, {}, {3}}.average_precision()), 0);
}

TEST(Linear, RegressionRecoversAPlaneFarFromTheOrigin) {
  std::vector<float> rows;
  std::vector<double> targets;
  for (int i = 0; i < 50; ++i) {
    rows.insert(rows.end(), {static_cast<float>(100 + i % 7), static_cast<float>(i % 5)});
    targets.push_back(2 * (100 + i % 7) - 3 * (i % 5) + 40);
  }
  const auto model =
      learn::train_linear(rows, targets, {.loss = learn::Loss::squared_error, .cost = 1e4, .tolerance = 1e-8});
  EXPECT_NEAR(model.weights[0], 2, 1e-4);
  EXPECT_NEAR(model.weights[1], -3, 1e-4);
  EXPECT_NEAR(model.bias, 40, 1e-2);
}

TEST(Linear, TheDualSolverFindsLiblinearsLogisticRegression) {
  constexpr int features = 40;
  std::vector<float> values;
  std::vector<double> targets;
  // Each row is followed by its negative, which centres them.
  for (int i = 0; i < 200; ++i) {
    for (int k = 0; k < features; ++k)
      values.push_back(static_cast<float>((i % 2 == 0 ? 1 : -1) * std::sin((i - i % 2 + 1) * (k + 1.0) * (k + 2))));
    targets.push_back(values[values.size() - 1] + values[values.size() - 2] > 0.5 ? 1 : -1);
  }
  std::vector<std::span<const float>> rows;
  for (std::size_t at = 0; at < values.size(); at += features) rows.emplace_back(&values[at], features);
  const auto expected =
      learn::train_linear(values, targets, {.loss = learn::Loss::logistic, .cost = 0.3, .tolerance = 1e-6});
  const auto found = learn::train_wide_logistic(rows, targets, 0.3);
  ASSERT_GT(expected.weights.back(), 1);
  EXPECT_THAT(found.weights, ::testing::Pointwise(::testing::FloatNear(0.03F), expected.weights));
  EXPECT_NEAR(found.bias, expected.bias, 0.03);
}

TEST(Linear, ClassifiersScorePositivesHigherWhicheverComesFirst) {
  for (const auto loss : {learn::Loss::squared_hinge, learn::Loss::logistic}) {
    for (const double first : {1, -1}) {
      const auto model =
          learn::train_linear(std::vector<float>{10, 11, 14, 15}, std::vector{first, first, -first, -first}, {loss});
      EXPECT_GT(first * model(std::vector<float>{11}), 0);
      EXPECT_LT(first * model(std::vector<float>{14}), 0);
    }
  }
}

}  // namespace
}  // namespace tessera::test
