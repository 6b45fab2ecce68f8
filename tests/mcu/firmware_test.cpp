#include <cmath>
#include <iostream>

#include "emulate/mcu/board.hpp"
#include "emulate/mcu/estimates.hpp"
#include "tests/nn/reference.hpp"
#include "tests/nn/training_data.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

std::string sensortile() { return source_folder() / "configs/mcu/sensortile.toml"; }

TEST(Firmware, MatchesTheReferenceForAnyShapeAndSaturatedGates) {
  using enum mcu::Weights;
  for (const auto& [firmware, weights] : {std::pair{mcu::Firmware::plain, ram},
                                          {mcu::Firmware::plain, flash},
                                          {mcu::Firmware::tuned, ram},
                                          {mcu::Firmware::tuned, flash}}) {
    for (const nn::LstmShape shape : {nn::LstmShape{1, 1, 1}, {7, 3, 9}, {32, 2, 5}}) {
      for (const auto& [frame, strength] : {std::pair{nn::Frame::sensor, 0.0F},
                                            {nn::Frame::sensor, 2.0F},
                                            {nn::Frame::sensor, 3000.0F},
                                            {nn::Frame::wearer, 0.0F},
                                            {nn::Frame::wearer, 2.0F},
                                            {nn::Frame::wearer, 16.0F}}) {
        const auto model = nn::random_lstm(shape, 2, frame);
        mcu::Board board({}, built_in(firmware), model, weights);
        std::vector<float> samples(shape.window * nn::axes);
        for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = strength * std::cos(static_cast<float>(i * i));
        std::array<float, 3> found{};
        board.classify(samples, found);
        const auto logits = reference::lstm_logits(model, samples);
        for (int label = 0; label < 3; ++label) {
          EXPECT_NEAR(found[label], std::exp(-reference::cross_entropy(logits, label)), 1e-5)
              << shape.units << " units, at " << strength << " g";
        }
      }
    }
  }
}

/// Errors of one sign would add up over a trained network's window, to more than 1e-5.
TEST(Firmware, TheTunedSigmoidHasNoBias) {
  // The cell fills up, so that the output is the sigmoid of x. The first probability magnifies that.
  nn::LstmModel model({.units = 1, .layers = 1, .window = 20});
  model.input.weights = {1, 0, 0};
  model.cells[0].weights[6] = 1;
  model.cells[0].biases = {30, 30, 30, 0};
  model.output.weights[0] = 16;
  model.output.biases = {-8, 0, -30};
  for (const auto weights : {mcu::Weights::ram, mcu::Weights::flash}) {
    mcu::Board board({}, built_in(mcu::Firmware::tuned), model, weights);
    constexpr int count = 200;
    double bias = 0;
    for (int i = 0; i < count; ++i) {
      const std::vector samples(20 * nn::axes, 0.2F * static_cast<float>(i) / count);
      std::array<float, 3> found{};
      board.classify(samples, found);
      bias += (found[0] - std::exp(-reference::cross_entropy(reference::lstm_logits(model, samples), 0))) / count;
    }
    EXPECT_NEAR(bias, 0, 2e-7);
  }
}

TEST(Firmware, NeedsExactlyTheRamThatItReports) {
  const auto model = nn::random_lstm({.units = 16, .window = 3}, 2, nn::Frame::wearer);
  const auto firmware = built_in(mcu::Firmware::tuned);
  const Index bytes = mcu::Board({}, firmware, model).ram_bytes();
  mcu::Board exact({.ram_bytes = bytes}, firmware, model);
  std::array<float, 3> found{};
  EXPECT_LT(exact.classify(std::vector<float>(9, 1), found).lowest_stack_write, mcu::ram_start + 8);
  EXPECT_THAT(refusal_of([&] { const mcu::Board board({.ram_bytes = bytes - 1}, firmware, model); }),
              HasSubstr("needs " + std::to_string(bytes) + " bytes of RAM"));
  EXPECT_THAT(refusal_of([&] { const mcu::Board board({.flash_bytes = 8192}, firmware, model); }),
              HasSubstr("of flash, but the target has 8192"));
}

TEST(Estimates, GiveThePublishedOperations) { EXPECT_EQ(mcu::estimated_operations({}), 3'897'834); }

class McuRun : public WithRealData {};

TEST_F(McuRun, BothFirmwaresGiveTheHostsProbabilitiesOnRealRecordings) {
  succeed({"falls-train", data("falls/sample"), "--epochs", "30", "-o", at("model.h5")});
  const Words words = {data("falls/sample/SisFall_dataset/SA01/F05_SA01_R05.txt"),
                       "--model",
                       at("model.h5"),
                       "--stride",
                       "150",
                       "--overwrite"};
  succeed(Words{"falls", "-o", at("host.h5")} + words);
  const Result host(at("host.h5"));
  const auto expected = host.read_numbers("windows/probability");
  ASSERT_EQ(expected.size(), 30);
  for (const char* firmware : {"plain", "tuned"}) {
    succeed(Words{"mcu", "-o", at("board.h5"), "--target", sensortile(), "--firmware", firmware} + words);
    const Result board(at("board.h5"));
    EXPECT_EQ(board.read_numbers("windows/start"), host.read_numbers("windows/start"));
    const auto found = board.read_numbers("windows/probability");
    double error = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) error += std::pow(found.at(i) - expected[i], 2) / 30;
    std::cout << firmware << ": mean squared error " << error << '\n';
    EXPECT_LT(error, 1e-7);
  }
}

using McuJob = WithTrainingData;

TEST_F(McuJob, GivesTheSameFiguresOnAnyRanks) {
  falls_training();
  const Words words = {"mcu", at("wearers/s0"), "--units",    "6",           "--window", "50", "--stride",
                       "200", "--target",       sensortile(), "--overwrite", "--json",   "-o", at("board.h5")};
  const auto alone = Json::parse(succeed(words).out);
  const auto probabilities = Result(at("board.h5")).read_numbers("windows/probability");
  const auto shared = Json::parse(succeed(words, 2).out);
  EXPECT_EQ(Result(at("board.h5")).read_numbers("windows/probability"), probabilities);
  EXPECT_EQ(alone["windows"], 15);
  for (const char* figure : {"windows", "cycles_per_window", "cycles_by_function", "ram_bytes"})
    EXPECT_EQ(shared[figure], alone[figure]) << figure;

  const double seconds = alone["seconds_per_window"];
  EXPECT_DOUBLE_EQ(seconds, alone["cycles_per_window"].get<double>() / 80e6);
  EXPECT_EQ(alone["real_time"], true);
  EXPECT_EQ(alone["battery_hours_awake"], 20);
  EXPECT_NEAR(alone["battery_hours_sleeping"], 100 / (0.5 + 4.5 * seconds / 2), 1e-9);
}

TEST_F(McuJob, RefusesWhatDoesNotFitAndAMistypedTarget) {
  const Words words = {"mcu", "-o", at("board.h5"), "--target"};
  const auto large = tessera(words + Words{sensortile(), "--units", "64"}, 2);
  EXPECT_EQ(large.code, 2);
  EXPECT_THAT(large.err, ::testing::ContainsRegex("needs 2[0-9]{5} bytes of RAM, but the target has 131072"));
  const auto mistyped =
      tessera(words + Words{write("own.toml", replaced(contents_of(sensortile()), "wait_states", "wait_state"))});
  EXPECT_EQ(mistyped.code, 2);
  EXPECT_THAT(mistyped.err, AllOf(HasSubstr("own.toml: line 8"), HasSubstr("wait_states")));
  EXPECT_THAT(files(), ElementsAre("own.toml"));
}

TEST_F(McuJob, TheExampleCampaignFindsAParetoFront) {
  write("mcu/sensortile.toml", contents_of(sensortile()));
  const auto campaign = write("sizes.toml", replaced(contents_of(source_folder() / "configs/mcu-sizes.toml"), "[sweep]",
                                                     "window = 10\n[sweep]"));
  const auto best = Json::parse(succeed({"run", campaign, "--json"}).out)["best"];
  EXPECT_EQ(best["setting"], (Json{{"firmware", "tuned"}, {"layers", 2}, {"units", 32}}));
  EXPECT_GT(best["pareto"].size(), 5);
  for (const auto& point : best["pareto"]) EXPECT_EQ(point["setting"]["firmware"], "tuned");
}

}  // namespace
}  // namespace tessera::test
