#include <fmt/core.h>

#include <cmath>

#include "io/images/frame_files.hpp"
#include "team/node.hpp"
#include "tests/dpm/runs.hpp"
#include "tests/support/images.hpp"

namespace tessera::test {
namespace {

TEST_F(DetectRuns, ResultsAreOrderedAndTheSameOnOneAndThreeRanks) {
  const auto arguments =
      streets(0, 4) + Words{"--annotations", street_annotations(), "--parts", "--model", xml_model(), voc_model("car")};
  const auto one = run("detect", "one.h5", arguments);
  expect_same_arrays(one, run("detect", "three.h5", arguments + Words{"--compress"}, 3));
  EXPECT_THAT(files(), ElementsAre("one.h5", "three.h5"));

  const Result result(one);
  const auto images = result.indices("detections/image");
  const auto classes = result.indices("detections/class");
  const auto scores = result.read_numbers("detections/score");
  ASSERT_GT(scores.size(), 10);
  for (std::size_t i = 1; i < scores.size(); ++i) {
    EXPECT_LE(std::tuple(images[i - 1], classes[i - 1], -scores[i - 1]), std::tuple(images[i], classes[i], -scores[i]));
  }
  EXPECT_GT(result.read_numbers("average_precision").at(0), 0.5);
  EXPECT_TRUE(std::isnan(result.read_numbers("average_precision").at(1))) << "no car is annotated";
  EXPECT_EQ(result.summary()["mean_ap"], result.read_numbers("average_precision").at(0));
}

TEST_F(DetectRuns, ModelsThatAnotherRankReadKeepTheirRulesAndRegressions) {
  ffmpeg({"-i", streets(0, 1)[0], "-vf", "scale=200:-1", at("small.png")});
  const Words arguments{at("small.png"), "--parts",   "--regress-boxes",           "--threshold",      "-1",
                        "--model",       xml_model(), voc_model("person_grammar"), voc_model("person")};
  const auto one = run("detect", "one.h5", arguments);
  EXPECT_THAT(Result(one).indices("detections/class"), ::testing::IsSupersetOf({0, 1, 2}));
  expect_same_arrays(one, run("detect", "three.h5", arguments, 3));
  EXPECT_THAT(refusal("detect", arguments + Words{write("last.xml", "<a/>")}, 2), HasSubstr("last.xml"));
}

TEST_F(DetectRuns, AVideoGivesWhatItsFramesGive) {
  ffmpeg({"-loop", "1", "-i", streets(0, 1)[0], "-vf", "crop=240:320:100+8*n:150", "-frames:v", "4", "-pix_fmt",
          "rgb24", at("%d.png")});
  ffmpeg({"-i", at("%d.png"), "-c:v", "png", at("walk.mkv")});
  const Result frames(run("detect", "frames.h5", {at("*.png"), "--model", xml_model()}));
  const Result video(run("detect", "video.h5", {at("walk.mkv"), "--model", xml_model()}, 3));
  EXPECT_EQ(video.read_texts("images").at(3), at("walk.mkv") + ": frame 3");
  EXPECT_THAT(video.indices("detections/image"), ::testing::IsSupersetOf({0, 1, 2, 3}));
  EXPECT_EQ(video.read_numbers("detections/score"), frames.read_numbers("detections/score"));
}

TEST_F(DetectRuns, ThePortableKernelsFindWhatTheTunedOnesFind) {
  const auto arguments = streets(1, 1) + Words{"--model", xml_model(), "--parts", "--prefilter", quick_prefilter()};
  const Result tuned(run("detect", "tuned.h5", arguments));
  const Result portable(run("detect", "portable.h5", arguments + Words{"--kernels", "portable"}));
  ASSERT_FALSE(tuned.read_numbers("detections/score").empty());
  EXPECT_EQ(portable.read_numbers("detections/parts"), tuned.read_numbers("detections/parts"));
  EXPECT_THAT(portable.read_numbers("detections/score"),
              ::testing::Pointwise(::testing::DoubleNear(1e-4), tuned.read_numbers("detections/score")));
}

TEST_F(DetectRuns, AHigherOverlapSuppressesLess) {
  const auto count = [&](const char* overlap) {
    return Result(run("detect", "r.h5", streets(0, 1) + Words{"--model", xml_model(), "--overlap", overlap}))
        .summary()["detections"]
        .get<int>();
  };
  EXPECT_LT(count("0.5"), count("0.9"));
}

TEST_F(DetectRuns, ModelsOfOneClassAreNamedByFile) {
  create_directory(folder / "models");
  for (const auto* name : {"person", "person_grammar", "car"}) copy(Path(voc_model(name)), folder / "models");
  write("small.pgm", as_pnm(random_image({{70, 80}}, 1)));
  const Result result(run("detect", "r.h5",
                          {at("small.pgm"), "--model", at("models"), dpm_data("models/VOC2010/car_final.mat"),
                           at("models/car_final.mat"), xml_model()}));
  EXPECT_THAT(result.read_texts("classes"), ElementsAre("models/car_final", "person_final", "person_grammar_final",
                                                        "VOC2010/car_final", "inriaperson"));
}

TEST_F(DetectRuns, CpuAndGpuAgree) {
  const auto other = environment("TESSERA_OTHER_BUILD");
  if (other.empty()) GTEST_SKIP() << "TESSERA_OTHER_BUILD does not name the program of the other back end";
  const auto arguments = streets(0, 2) + Words{"--model", dpm_data("models/VOC2007")};
  const Result own(run("detect", "own.h5", arguments));
  ASSERT_EQ(Process(Words{other, "detect", "-o", at("other.h5")} + arguments).wait().code, 0);
  const Result theirs(at("other.h5"));
  EXPECT_EQ(own.read_numbers("detections/box"), theirs.read_numbers("detections/box"));
  EXPECT_THAT(own.read_numbers("detections/score"),
              ::testing::Pointwise(::testing::DoubleNear(1e-4), theirs.read_numbers("detections/score")));
}

TEST_F(DetectRuns, TheExampleCampaignsRun) {
  // The examples' layout, on a few street images with the quick model.
  const auto lists = folder / "VOC2007/ImageSets/Main";
  for (const auto& made : {lists, folder / "VOC2007/JPEGImages", folder / "models"}) create_directories(made);
  create_directory_symlink(Path(street_annotations()), folder / "VOC2007/Annotations");
  copy(Path(xml_model()), folder / "models");
  for (Index first = 0; const auto* list : {"train", "val", "test"}) {
    std::string names;
    for (const Path image : streets(std::exchange(first, first + 3), 3)) {
      copy(image, folder / "VOC2007/JPEGImages");
      names += image.stem().string() + "\n";
    }
    write(fmt::format("VOC2007/ImageSets/Main/{}.txt", list), names);
  }
  for (const std::string name : {"detect-prefilter.toml", "detect-tune.toml", "detect-voc.toml"}) {
    auto text = contents_of(source_folder() / "configs" / name);
    if (name == "detect-prefilter.toml") text = replaced(text, "examples = 8000", "examples = 400");
    const auto report = Json::parse(succeed({"run", write(name, text), "--json"}).out);
    EXPECT_GT(report["done"], 0) << name;
    EXPECT_EQ(report["failed"], 0) << name;
  }
  const auto summary = Result(io::frame_files(at("results/detect-voc/*/*.h5")).front()).summary();
  EXPECT_GT(summary["pruned"], 0.5);
  EXPECT_GT(summary["mean_ap"], 0.3);
}

}  // namespace
}  // namespace tessera::test
