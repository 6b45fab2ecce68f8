#include <set>

#include "base/folders.hpp"
#include "tests/nn/training_data.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

class Classify : public WithTrainingData {
 public:
  [[nodiscard]] Finished run(const Words& flags, int ranks = 1) const {
    return tessera(
        Words{"classify", at("new"), "--model", at("model.h5"), "-o", at("labels.h5"), "--overwrite"} + flags, ranks);
  }
  [[nodiscard]] Result labels() const { return Result(at("labels.h5")); }
};

TEST_F(Classify, NamesKnownImagesAndRejectsOthersOnAnyRanks) {
  succeed(classify_training() + Words{"--epochs", "30", "-o", at("model.h5")});
  for (const char* kind : {"rows", "checks", "static"}) write_pictures("new", kind, 3, 2);
  ASSERT_EQ(run({"--truth"}).code, 0);
  EXPECT_THAT(labels().read_texts("classes"), ElementsAre("checks", "columns", "rows"));
  const auto predicted = labels().indices("predicted");
  EXPECT_THAT(std::vector(predicted.begin(), predicted.begin() + 6), ElementsAre(0, 0, 0, 2, 2, 2));
  const auto label = labels().indices("label");
  EXPECT_THAT(std::vector(label.begin() + 6, label.end()), ElementsAre(-1, -1, -1));
  const auto summary = labels().summary();
  EXPECT_EQ(summary["classes"][1], Json({{"name", "columns"}, {"images", 0}}));
  EXPECT_EQ(summary["classes"][2], Json({{"name", "rows"}, {"images", std::ranges::count(label, 2)}}));
  EXPECT_EQ(summary["accuracy"], 1);
  EXPECT_EQ(summary["auroc"], 1);
  ASSERT_EQ(summary["scores"].size(), 4);

  for (const auto& [score, figures] : summary["scores"].items()) {
    ASSERT_EQ(run({"--score", score, "--truth"}, 2).code, 0);
    EXPECT_EQ(labels().summary()["auroc"], figures["auroc"]) << score;
    EXPECT_EQ(labels().summary()["unknown_rejected"], figures["unknown_rejected"]) << score;
  }

  const auto example = contents_of(source_folder() / "configs/classify-threshold.toml");
  const auto campaign = write("search.toml", replaced(replaced(example, "held-out", "new"), "classes.h5", "model.h5"));
  EXPECT_EQ(Json::parse(succeed({"run", campaign, "--json"}).out)["done"], 16);

  write("new/checks/0b.png", "\x89PNG\r\n\x1a\n cut short");
  EXPECT_EQ(run({}).code, 3);
  EXPECT_EQ(labels().indices("predicted")[1], -1);
  EXPECT_EQ(labels().indices("predicted")[4], 2);

  write("new/rows/large.pgm", "P5 2000 2000 255 " + std::string(4'000'000, 'a'));
  EXPECT_THAT(run({"--memory", "7M"}).err, HasSubstr("large.pgm: needs"));
  EXPECT_THAT(run({"--memory", "2K"}, 2).err, HasSubstr("the names of 11 images would take"));
}

TEST_F(Classify, AWorkerKeepsItsModelOnlyWhileThatIsTheTasks) {
  for (const std::string seed : {"1", "2"})
    succeed(classify_training() + Words{"--epochs", "1", "--seed", seed, "-o", at(seed + ".h5")});
  const auto campaign = write("models.toml", R"(job = "classify"
inputs = "known/rows/0.pgm"
output = "results"
[parameters]
score = "dropout"
[sweep]
model = ["1.h5", "2.h5"]
passes = [2, 8]
seed = [0, 1]
)");
  succeed({"run", campaign});
  std::set<double> scores;
  for (const auto& file : files_below(folder / "results")) {
    if (file.extension() == ".h5") scores.insert(Result(file).read_numbers("known_score").at(0));
  }
  EXPECT_EQ(scores.size(), 8);
}

TEST_F(Classify, RefusesAnEmptyClass) {
  const auto training = classify_training();
  write("known/plain/notes.txt", "to be photographed");
  const auto finished = tessera(training + Words{"-o", at("model.h5")}, 2);
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, HasSubstr("known/plain: this class has 0 images"));
}

}  // namespace
}  // namespace tessera::test
