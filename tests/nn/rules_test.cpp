#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "nn/calibration.hpp"
#include "nn/events.hpp"
#include "nn/open_set_tally.hpp"
#include "nn/posture.hpp"
#include "nn/resampler.hpp"
#include "nn/trainer.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

nn::Recording still(Index samples) {
  return {std::vector<float>(samples * nn::axes, 0.6F), std::vector(samples, nn::background)};
}

TEST(Windows, TakeTheClassThatFillsATenth) {
  const auto label_with = [](Index falls, Index alerts) {
    auto recording = still(100);
    std::fill_n(std::fill_n(recording.labels.begin(), falls, nn::fall), alerts, nn::alert);
    return nn::slide_window(recording, 100, 25).at(0).label;
  };
  EXPECT_EQ(label_with(10, 90), nn::fall);
  EXPECT_EQ(label_with(9, 10), nn::alert);
  EXPECT_EQ(label_with(9, 9), nn::background);
  EXPECT_THAT(nn::slide_window(still(99), 100, 25), IsEmpty());
}

TEST(Resampling, AveragesAFasterRecordingAndInterpolatesASlowerOne) {
  const std::vector<float> values = {0, 0, 0, 2, 0, 0, 4, 0, 0, 8, 0, 0};
  const auto resampled = [&](double step) {
    nn::Resampler resampler(step);
    nn::Recording recording;
    for (int row = 0; row < 4; ++row) {
      resampler.add(std::array{row * step}, std::span(values).subspan(3L * row, 3), {}, row == 3);
      resampler.extend(recording, 100);
    }
    return recording.signal;
  };
  EXPECT_THAT(resampled(0.005), ElementsAre(1, 0, 0, 6, 0, 0));
  const auto slower = resampled(0.02);
  EXPECT_THAT((std::array{slower[3], slower[9], slower[15], slower[18]}), ElementsAre(1, 3, 6, 8));
}

TEST(Events, JoinNeighbouringWindowsAndAreCountedAgainstLabels) {
  auto recording = still(2000);
  std::fill_n(recording.labels.begin() + 150, 30, nn::fall);
  std::fill_n(recording.labels.begin() + 1500, 30, nn::fall);
  nn::Findings findings{nn::slide_window(recording, 100, 50), {}, {}};
  findings.probabilities.resize(findings.windows.size() * 3);
  const auto alarm = [&](Index window, float probability) {
    findings.probabilities[window * 3 + nn::fall] = probability;
  };
  alarm(2, 0.8F);
  alarm(3, 0.95F);
  alarm(10, 0.7F);
  alarm(14, 0.4F);
  for (Index window = 24; window < 36; ++window) alarm(window, 1);
  auto doubted = findings;
  nn::find_events(doubted, 100, 50, 0.5, [](Index start) { return start == 150; });
  EXPECT_THAT(doubted.events, ElementsAre(::testing::FieldsAre(1.5, 2.5, 0.95F)));
  EXPECT_EQ(doubted.dismissed_events, 2);

  nn::find_events(findings, 100, 50, 0.5, [](Index /*start*/) { return true; });
  ASSERT_EQ(findings.events.size(), 3);
  EXPECT_THAT(findings.events[0], ::testing::FieldsAre(1.0, 2.5, 0.95F));

  nn::FallTally tally;
  tally.add(recording, findings);
  EXPECT_EQ(tally.falls, 2);
  EXPECT_EQ(tally.falls_caught, 1) << "an alarm of 6.5 s catches nothing";
  EXPECT_EQ(tally.false_events, 1);
}

/// Upright, then tipped by `degrees` from sample 400 on, and shaken by `shake_g` as a root mean square.
nn::Recording tipping(Index samples, double degrees, float shake_g = 0) {
  nn::Recording recording;
  for (Index sample = 0; sample < samples; ++sample) {
    const double angle = sample < 400 ? 0 : degrees * std::numbers::pi / 180;
    recording.signal.insert(recording.signal.end(),
                            {static_cast<float>(std::sin(angle)), static_cast<float>(std::cos(angle)),
                             sample % 2 == 0 ? shake_g : -shake_g});
  }
  return recording;
}

TEST(EventRule, AsksForAChangeOfPostureAndThenStillness) {
  const auto confirms = [](const nn::Recording& recording, double degrees = 30, Index start = 350) {
    return nn::EventRule{25, 0.9, degrees, 0.4, 0}.confirms(nn::context_of(recording, start, 100));
  };
  EXPECT_TRUE(confirms(tipping(1000, 31, 0.39F)));
  EXPECT_FALSE(confirms(tipping(1000, 29)));
  EXPECT_FALSE(confirms(tipping(1000, 90, 0.41F)));
  EXPECT_TRUE(confirms(tipping(1000, 0, 3), 0));
  EXPECT_FALSE(confirms(tipping(1000, 90), 30, 0));

  EXPECT_TRUE(confirms(tipping(450, 90, 1))) << "a recording that ends with the fall cannot show stillness";
  EXPECT_FALSE(confirms(tipping(450, 0, 1))) << "but it shows the posture";
  auto broken = tipping(1000, 90);
  std::fill(broken.signal.begin(), broken.signal.begin() + 350 * nn::axes, NAN);
  std::fill(broken.signal.begin() + 460 * nn::axes, broken.signal.end(), NAN);
  EXPECT_TRUE(confirms(broken));
}

TEST(EventRule, AsksForAnImpactWhateverTheSensorsGainAndOffset) {
  const auto confirms = [](Index samples_at_2_g, float gain) {
    auto recording = tipping(1000, 90);
    for (Index sample = 400; sample < 400 + samples_at_2_g; ++sample) recording.signal[sample * nn::axes] = 2;
    for (float& value : recording.signal) value *= gain;
    return nn::EventRule{25, 0.9, 30, 0.4, 0.9}.confirms(nn::context_of(recording, 350, 100));
  };
  // Each sample takes away 0.098 m/s.
  for (const float gain : {0.8F, 1.0F, 1.2F}) {
    EXPECT_FALSE(confirms(9, gain));
    EXPECT_TRUE(confirms(10, gain));
  }
  auto offset = tipping(1000, 90);
  for (Index sample = 0; sample < offset.samples(); ++sample) offset.signal[sample * nn::axes] -= 0.25F;
  EXPECT_FALSE((nn::EventRule{25, 0.9, 30, 0.4, 0.9}.confirms(nn::context_of(offset, 350, 100))))
      << "an offset makes gravity weaker after the turn";
}

TEST(Epochs, TheLastIsKeptThatIsWithinNoiseOfTheMostAccurate) {
  nn::TrainingState state;
  for (const double accuracy : {0.5, 0.9, 0.8, 0.89, 0.85}) state.history.push_back({1, {1, accuracy}});
  EXPECT_EQ(state.best_epoch(), 3);
}

TEST(OpenSet, AreaUnderRocCountsTiesAsHalves) {
  EXPECT_DOUBLE_EQ(nn::area_under_roc({3, 2, 1}, {2, 0}), 4.5 / 6);
  EXPECT_TRUE(std::isnan(nn::area_under_roc({1}, {})));
}

/// Held-out measures of 1 to `count` in the first class, and of 1000 more in the second.
nn::Classifier with_held_out(int count) {
  nn::Classifier classifier{nn::CnnModel({2, nn::min_side, 1}), {"low", "high"}};
  for (int i = 1; i <= count; ++i) {
    for (const int own : {0, 1}) {
      classifier.held_out.emplace_back().fill(static_cast<float>(1000 * own + i));
      classifier.held_out_classes.push_back(own);
    }
  }
  return classifier;
}

TEST(OpenSet, LargeClassesGetThresholdsOfTheirOwnAndSmallOnesShareThem) {
  const auto thresholds = nn::find_thresholds(with_held_out(99), 0.9);
  EXPECT_THAT(thresholds[0], ::testing::Each(10));
  EXPECT_THAT(thresholds[1], ::testing::Each(1010));
  EXPECT_THAT(nn::find_thresholds(with_held_out(22), 0.9).at(1), ElementsAre(4, 4, 4.5, 4.5, 4.5));
}

TEST(OpenSet, TheTwoMeasuresOfDropoutLoseTheShareTogether) {
  auto classifier = with_held_out(99);
  for (auto& measures : classifier.held_out) measures[nn::Measure::dropout_steadiness] *= -1;
  EXPECT_THAT(nn::find_thresholds(classifier, 0.9)[0], ElementsAre(5, -95, 10, 10, 10));
}

TEST(OpenSet, OneRunOfEachClassIsHeldOut) {
  std::vector<Index> classes(40);
  classes.resize(42, 1);
  std::set<std::vector<bool>> choices;
  for (Index seed = 0; seed < 5; ++seed) {
    const auto held = *choices.insert(nn::choose_held_out(classes, 0.2, seed)).first;
    EXPECT_EQ(std::count(held.begin(), held.begin() + 40, true), 8);
    int starts = 0;
    for (int i = 0; i < 40; ++i) starts += !held[i] && held[(i + 1) % 40] ? 1 : 0;
    EXPECT_EQ(starts, 1);
    EXPECT_NE(held[40], held[41]);
  }
  EXPECT_GT(choices.size(), 1);
}

}  // namespace
}  // namespace tessera::test
