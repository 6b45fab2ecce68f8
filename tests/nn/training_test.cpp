#include <csignal>

#include "engine/device.hpp"
#include "tests/nn/training_data.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

class Training : public WithTrainingData, public ::testing::WithParamInterface<const char*> {
 public:
  Words training(const std::string& model, const Words& flags) {
    return (GetParam() == std::string("Lstm") ? falls_training() : classify_training()) + Words{"-o", at(model)} +
           flags;
  }

  [[nodiscard]] std::vector<double> weights_of(const std::string& model) const {
    const Result result(at(model));
    std::vector<double> all;
    for (const auto& dataset : result.datasets()) {
      if (dataset.name.find("layers/") != std::string::npos)
        std::ranges::copy(result.read_numbers(dataset.name), std::back_inserter(all));
    }
    EXPECT_GT(all.size(), 1000);
    return all;
  }
};

INSTANTIATE_TEST_SUITE_P(Of, Training, ::testing::Values("Lstm", "Cnn"), [](const auto& named) { return named.param; });

TEST_P(Training, RepeatsExactlyWithASeedAndToRoundingOnMoreRanks) {
  const Words brief = {"--epochs", "1"};
  succeed(training("first.h5", brief));
  succeed(training("again.h5", brief));
  succeed(training("other.h5", brief + Words{"--seed", "1"}));
  EXPECT_TRUE(weights_of("again.h5") == weights_of("first.h5"));
  EXPECT_FALSE(weights_of("other.h5") == weights_of("first.h5"));

  succeed(training("ranks.h5", brief), 2);
  const Result ranks(at("ranks.h5"));
  EXPECT_NE(ranks.summary()["reduce"], "none");
  // Adam moves a weight by the rate, 1e-3 or more, whatever its gradient's size; so this bound is rounding alone.
  EXPECT_THAT(weights_of("ranks.h5"), Pointwise(DoubleNear(5e-5), weights_of("first.h5")));
  EXPECT_NEAR(ranks.summary()["training_loss"], Result(at("first.h5")).summary()["training_loss"], 1e-5);
}

TEST_P(Training, GoesOnFromItsCheckpointToTheSameModel) {
  const Words flags = {"--epochs", "40"};
  succeed(training("whole.h5", flags));
  const auto checkpoint = at(".cut.h5.checkpoint");
  for (const auto& [signal, code] : {std::pair{SIGUSR1, 75}, {SIGKILL, 128 + SIGKILL}}) {
    const auto before = stamp_of(checkpoint);
    Process process(tessera_command(training("cut.h5", flags + Words{"--checkpoint-seconds", "0"})));
    while (stamp_of(checkpoint) == before) ASSERT_FALSE(process.wait_for(0.002));
    process.signal(signal);
    EXPECT_EQ(process.wait().code, code);
    EXPECT_FALSE(is_file(at("cut.h5")));
  }
  auto damaged = contents_of(checkpoint);
  damaged[damaged.size() / 2] ^= 1;
  write(".damaged.h5.checkpoint", damaged);
  succeed(training("damaged.h5", flags));
  EXPECT_EQ(Result(at("damaged.h5")).summary()["resumed_steps"], 0);
  succeed(training("cut.h5", flags));
  EXPECT_GT(Result(at("cut.h5")).summary()["resumed_steps"], 0);
  EXPECT_TRUE(weights_of("cut.h5") == weights_of("whole.h5"));
  EXPECT_FALSE(is_file(checkpoint));
}

TEST_P(Training, GivesTheSameModelWithPortableKernels) {
  succeed(training("tuned.h5", {"--epochs", "1"}));
  succeed(training("portable.h5", {"--epochs", "1", "--kernels", "portable"}));
  // The networks have tuned twins on CPUs alone.
  EXPECT_EQ(weights_of("portable.h5") == weights_of("tuned.h5"), engine::Device::is_gpu());
  EXPECT_THAT(weights_of("portable.h5"), Pointwise(DoubleNear(1e-4), weights_of("tuned.h5")));
}

TEST_P(Training, FailsAndSaysSoWhenItDiverges) {
  const auto finished = tessera(training("model.h5", {"--epochs", "5", "--learning-rate", "1000"}));
  EXPECT_EQ(finished.code, 1);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("diverged"), HasSubstr("--learning-rate")));
  EXPECT_FALSE(is_file(at("model.h5")));
}

}  // namespace
}  // namespace tessera::test
