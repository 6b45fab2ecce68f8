#include <fmt/core.h>

#include "tests/dpm/runs.hpp"

namespace tessera::test {
namespace {

class Pruning : public DetectRuns {
 public:
  static Words annotated(Index first, Index count) {
    return streets(first, count) + Words{"--annotations", street_annotations(), "--model", xml_model()};
  }
};

TEST_F(Pruning, APrefilterTrainedWithoutLabelsRejectsMostHypothesesAndKeepsTheObjects) {
  const auto prefilter =
      run("prefilter-train", "p.h5", streets(0, 16) + Words{"--model", xml_model(), "--examples", "2000"});
  EXPECT_THAT(Result(prefilter).indices("prefilter/size"), ElementsAre(15, 5, 15, 5));
  const auto held_out = annotated(16, 20);
  const auto full = Result(run("detect", "full.h5", held_out)).summary();
  const auto pruned = Result(run("detect", "pruned.h5", held_out + Words{"--prefilter", prefilter})).summary();
  EXPECT_EQ(full["pruned"], 0);
  EXPECT_GT(pruned["pruned"], 0.9);
  // The threshold is set on the training images, from a sample of some 20,000 hypotheses.
  const auto seen = run("detect", "seen.h5", annotated(0, 16) + Words{"--prefilter", prefilter});
  EXPECT_NEAR(Result(seen).summary()["pruned"], 0.97, 0.005);
  EXPECT_GT(full["mean_ap"], 0.6);
  EXPECT_GT(pruned["mean_ap"], full["mean_ap"].get<double>() - 0.01);
}

TEST_F(Pruning, TuningEqualsRealRunsAndPicksTheFastestThresholdWithinTheLoss) {
  const auto images = annotated(20, 8);
  const auto tuned =
      run("tune", "tuned.h5",
          images + Words{"--prefilter", quick_prefilter(), "--max-ap-loss", "0.02", "--enough-pruned", "1"});
  const Result grid(tuned);
  const auto thresholds = grid.read_numbers("thresholds");
  const auto aps = grid.read_numbers("average_precision");
  const auto seconds = grid.read_numbers("estimated_seconds");
  const double unpruned = grid.read_numbers("unpruned/average_precision").at(0);
  const Index chosen = grid.indices("chosen").at(0);
  ASSERT_EQ(thresholds.size(), 31);
  EXPECT_GE(aps.at(chosen), unpruned - 0.02);
  EXPECT_LT(aps.back(), unpruned - 0.02) << "the grid reaches past the best";
  for (std::size_t step = 0; step < aps.size(); ++step)
    EXPECT_TRUE(aps[step] < unpruned - 0.02 || seconds[step] >= seconds[chosen]);
  EXPECT_LT(seconds[chosen], grid.read_numbers("unpruned/estimated_seconds").at(0));

  EXPECT_EQ(Result(run("detect", "r.h5", images)).summary()["mean_ap"], unpruned);
  for (const Index step : {Index{3}, chosen, Index{24}}) {
    const auto flag = step == chosen ? Words{} : Words{"--prefilter-threshold", fmt::format("{}", thresholds[step])};
    const Result real(run("detect", "r.h5", images + Words{"--prefilter", tuned} + flag));
    for (const auto* figure : {"average_precision", "recall", "pruned"}) {
      EXPECT_EQ(real.read_numbers(figure).at(0), grid.read_numbers(figure).at(step)) << figure << " at step " << step;
    }
  }
}

TEST_F(Pruning, TrainingAndTuningAreTheSameOnOneAndThreeRanks) {
  const auto images = annotated(0, 2) + Words{voc_model("car")};
  const auto training = images + Words{"--examples", "200", "--rounds", "1"};
  const auto prefilter = run("prefilter-train", "one.h5", training);
  expect_same_arrays(prefilter, run("prefilter-train", "three.h5", training, 3));

  const auto tuning = images + Words{"--prefilter", prefilter, "--thresholds", "0", "-1.5", "-1", "0"};
  const auto tuned = run("tune", "tuned.h5", tuning);
  expect_same_arrays(tuned, run("tune", "tuned-three.h5", tuning, 3));
  EXPECT_THAT(Result(tuned).read_numbers("thresholds"), ElementsAre(-1.5, -1, 0, -1.5, -1, 0));
  EXPECT_EQ(Result(tuned).indices("chosen").at(1), -1) << "no car is annotated";
  EXPECT_EQ(Result(tuned).read_numbers("prefilter/threshold").at(1),
            Result(prefilter).read_numbers("prefilter/threshold").at(1));
}

TEST_F(Pruning, AGridThatIsTooHighPrunesNothing) {
  const auto tuned =
      run("tune", "tuned.h5", annotated(0, 1) + Words{"--prefilter", quick_prefilter(), "--thresholds", "50"});
  EXPECT_THAT(Result(tuned).summary()["warnings"].dump(), HasSubstr("loses too much AP at every threshold"));
  EXPECT_EQ(Result(run("detect", "r.h5", annotated(0, 1) + Words{"--prefilter", tuned})).summary()["pruned"], 0);
}

TEST_F(Pruning, AGrammarRunsUnprunedBesideAMixture) {
  const auto grammar = voc_model("person_grammar");
  const auto arguments = streets(1, 1) + Words{"--prefilter", quick_prefilter(), "--model", xml_model(), grammar};
  const auto summary = Result(run("detect", "r.h5", arguments)).summary();
  EXPECT_GT(summary["classes"][0]["pruned"], 0.9);
  EXPECT_EQ(summary["classes"][1]["pruned"], 0);
  EXPECT_GT(summary["classes"][1]["detections"], 0);
  EXPECT_THAT(refusal("prefilter-train", streets(0, 1) + Words{"--model", grammar}),
              HasSubstr("can have no pre-filter"));
}

}  // namespace
}  // namespace tessera::test
