#include <cmath>

#include "tests/nn/training_data.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

class Falls : public WithTrainingData {
 public:
  Falls() { succeed(falls_training() + Words{"--epochs", "20", "-o", at("model.h5")}); }

  [[nodiscard]] Finished run(const Words& words, int ranks = 1) const {
    return tessera(Words{"falls", "--model", at("model.h5"), "-o", at("found.h5"), "--overwrite"} + words, ranks);
  }
  [[nodiscard]] Result found() const { return Result(at("found.h5")); }
  std::vector<double> probabilities(const std::string& text, const Words& flags = {}) {
    const auto finished = run(Words{write("one.csv", text)} + flags);
    EXPECT_EQ(finished.code, 0) << finished.err;
    return found().read_numbers("windows/probability");
  }

  const std::string clean = recording_csv(99, true);
};

TEST_F(Falls, FindsOneEventForEachFallOfAHeldOutWearerOnAnyRanks) {
  const Words words = {at("wearers/s3"), "--labels", at("wearers/s3"), "--stride", "10"};
  ASSERT_EQ(run(words).code, 0);
  EXPECT_THAT(found().indices("events/recording"), ElementsAre(1, 2));
  EXPECT_THAT(found().read_numbers("events/start"), ::testing::Each(DoubleNear(4.8, 0.3)));
  EXPECT_THAT(found().read_numbers("events/end"), ::testing::Each(DoubleNear(5.6, 0.3)));
  const auto summary = found().summary();
  EXPECT_EQ(summary["windows"], 3 * 97);
  EXPECT_EQ(summary["falls_caught"], 2);
  EXPECT_EQ(summary["false_alarms_per_hour"], 0);
  EXPECT_EQ(Result(at("model.h5")).summary()["test"]["falls_caught"], 2);

  const auto alone = found().read_numbers("windows/probability");
  ASSERT_EQ(run(words, 4).code, 0);
  EXPECT_THAT(found().read_numbers("windows/probability"), Pointwise(DoubleNear(1e-6), alone));
  EXPECT_EQ(found().summary()["confusion"], summary["confusion"]);
}

TEST_F(Falls, TheExampleCampaignSearchesTheThreshold) {
  copy(folder / "model.h5", folder / "falls.h5");
  copy(folder / "wearers/s3", folder / "held-out");
  const auto campaign = write("search.toml", contents_of(source_folder() / "configs/falls-threshold.toml"));
  EXPECT_EQ(Json::parse(succeed({"run", campaign, "--json"}).out)["best"]["means"]["caught_share"], 1);
}

TEST_F(Falls, ReadsATableHoweverItWasSaved) {
  const auto expected = probabilities(clean);
  ASSERT_EQ(expected.size(), 3 * 39);
  const auto semicolons = replaced(clean, ",", ";");
  for (const auto& text : {semicolons, replaced(semicolons, ".", ","), replaced(clean, ",", "\t"),
                           "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n"), "Logger 7, export of 3 May\n\n" + clean,
                           replaced(clean, "\n", "\n,,,,\n"),
                           replaced(clean, "time,ax,ay,az", "Time (s),Acc X (g),Acc Y (g),Acc Z (g)")}) {
    EXPECT_EQ(probabilities(text), expected) << text.substr(0, 80);
  }
  EXPECT_EQ(probabilities(clean.substr(clean.find('\n') + 1), {"--rate", "100", "--columns", "2,3,4"}), expected);

  EXPECT_EQ(probabilities(replaced(clean, "-", "−")), expected);
  EXPECT_THAT(run({write("error.csv", replaced(clean, "\n0.00,", "\n#REF!,"))}).err,
              HasSubstr("line 2: '#REF!' is not a time"));
  EXPECT_THAT(run({write("empty.csv", "time,x,y,z\n0.01,0,1,\n0.02,0,1,\n")}).err,
              HasSubstr("column 4 holds no number"));
  EXPECT_THAT(run({write("both.csv", replaced(clean, ".", ","))}).err, HasSubstr("both.csv"));
  EXPECT_THAT(run({write("word.csv", clean + "10.00,up,0,0,0\n")}).err,
              HasSubstr("line 1002: column 2: 'up' is not a number"));
}

TEST_F(Falls, AGapOrNanSpoilsOnlyTheWindowsThatHoldIt) {
  const auto expected = probabilities(clean);
  const auto line_at = [&](const char* time) { return clean.find(std::string("\n") + time) + 1; };
  const auto before = clean.substr(0, line_at("2.10"));
  for (const auto& text :
       {before + clean.substr(line_at("2.20")), before + "2.10,nan,0,0,0\n" + clean.substr(line_at("2.11"))}) {
    const auto spoilt = probabilities(text);
    ASSERT_EQ(spoilt.size(), expected.size());
    for (std::size_t i = 0; i < spoilt.size(); ++i) {
      // Windows of 0.4 s start at 1.75 and at 2 s.
      EXPECT_THAT(spoilt[i], ::testing::NanSensitiveDoubleNear(i / 3 == 7 || i / 3 == 8 ? NAN : expected[i], 1e-6))
          << i / 3;
    }
  }
  EXPECT_THAT(probabilities(clean.substr(0, line_at("0.39"))), IsEmpty());
}

TEST_F(Falls, WarnsOfOtherUnitsAndSkipsWhatItCannotRead) {
  EXPECT_THAT(run({write("good.csv", clean), "--units-per-g", "0.1"}).err, HasSubstr("is --units-per-g right?"));

  write("wearers/s3/desktop.ini", "[.ShellClassInfo]\n");
  write("wearers/s3/old.rar", std::string("Rar!\x1a\x07\0", 7));
  EXPECT_EQ(run({at("wearers/s3")}).code, 0);
  write("wearers/s3/1b.csv", "nothing here\n");
  EXPECT_EQ(run({at("wearers/s3")}, 2).code, 3);
  EXPECT_THAT(found().indices("skipped/recording"), ElementsAre(2));
  EXPECT_THAT(found().indices("events/recording"), ElementsAre(1, 3));
}

TEST_F(Falls, KeepsToItsMemory) {
  const auto day_later = write("paused.csv", clean + "86400,0,1,0,0\n");
  const auto finished = run({write("good.csv", clean), day_later, "--memory", "64M"});
  EXPECT_EQ(finished.code, 0) << "held whole, the day would take 415 MB";
  EXPECT_THAT(finished.err, HasSubstr("paused.csv: has a gap"));
  EXPECT_THAT(run({at("good.csv"), "--memory", "60K"}).err, HasSubstr("good.csv: needs"));

  const auto training = tessera(falls_training() + Words{"--memory", "300K", "-o", at("other.h5")}, 2);
  EXPECT_EQ(training.code, 2);
  EXPECT_THAT(training.err, HasSubstr("recordings needs about --memory"));
}

TEST_F(Falls, APatternMayNameTheModel) {
  const Words words{"falls", write("one.csv", clean), "--model", at("mod*.h5"), "-o", at("found.h5"), "--overwrite"};
  succeed(words);
  EXPECT_EQ(found().summary()["recordings"], 1);
  write("model-2.h5", "");
  EXPECT_THAT(tessera(words).err, HasSubstr("matches 2 files, but --model takes one"));
}

TEST_F(Falls, RefusesAModelOfAnotherKindAndAnUnknownSubject) {
  const auto other = tessera({"classify", at("wearers"), "--model", at("model.h5"), "-o", at("labels.h5")});
  EXPECT_EQ(other.code, 2);
  EXPECT_THAT(other.err, AllOf(HasSubstr("model.h5"), HasSubstr("falls-train")));
  const auto misspelt = tessera(falls_training() + Words{"--validation-subjects", "t1", "-o", at("other.h5")});
  EXPECT_EQ(misspelt.code, 2);
  EXPECT_THAT(misspelt.err, HasSubstr("did you mean 's1'?"));
}

class SisFall : public WithRealData {};

TEST_F(SisFall, ItsLayoutIsReadAndOneLabelTooFewIsAWarning) {
  const auto trained = succeed({"falls-train", data("falls/sample"), "--epochs", "2", "-o", at("model.h5")});
  EXPECT_THAT(trained.err, AllOf(HasSubstr("F05_SA01_R05.txt: has 3000 rows"), HasSubstr("2999 labels")));
  succeed({"falls", data("falls/sample/SisFall_dataset"), "--labels", data("falls/sample/SisFall_enhanced"), "--model",
           at("model.h5"), "-o", at("found.h5")});
  const auto summary = Result(at("found.h5")).summary();
  EXPECT_EQ(summary["recordings"], 12);
  EXPECT_GT(summary["falls"], 0);
  EXPECT_EQ(summary["warnings"].size(), 1) << "the units are those of SisFall";
}

}  // namespace
}  // namespace tessera::test
