#include "io/faces/labels.hpp"
#include "tests/faces/runs.hpp"
#include "tests/support/images.hpp"

namespace tessera::test {
namespace {

class FaceInput : public FaceRuns {};

TEST_F(FaceInput, NoFaceGivesNoRows) {
  const Result result(fit("r.h5", {write("noise.pgm", as_pnm(random_image({{200, 300}}, 1))),
                                   write("dot.pgm", as_pnm(grey_image({1, 1}, {9})))}));
  EXPECT_EQ(result.summary()["faces"], 0);
  EXPECT_THAT(result.read_numbers("landmarks"), IsEmpty());
}

TEST_F(FaceInput, ABoxPartlyOutsideFitsAndOneOnNothingHasLowConfidence) {
  const auto image = test_images(1).front();
  ffmpeg({"-i", image, "-vf", "crop=150:160:0:0", at("cut.png")});
  copy(io::pts_beside(image), folder / "cut.pts");
  const auto table = write("b.csv", "name,box_x0,box_y0,box_x1,box_y1\ncut,40,54,163,171\ncut,900,900,1000,1000\n");
  const Result result(fit("r.h5", {at("cut.png"), "--boxes", table, "--truth"}));
  EXPECT_LT(result.summary()["mean_error"], 0.1);
  EXPECT_THAT(result.read_numbers("faces/confidence"), ElementsAre(::testing::Gt(0.25), ::testing::Lt(0.1)));
}

TEST_F(FaceInput, ACorruptImageIsSkipped) {
  const auto images = test_images(3);
  write("test_lfpw/lfpw/testset/" + Path(images[1]).filename().string(), contents_of(images[1]).substr(0, 100));
  EXPECT_EQ(tessera(Words{"landmarks", "--model", model(), "-o", at("r.h5")} + images + boxes()).code, 3);
  EXPECT_THAT(Result(at("r.h5")).indices("faces/image"), ElementsAre(0, 2));
  EXPECT_THAT(Result(at("r.h5")).indices("skipped/image"), ElementsAre(1));
}

TEST_F(FaceInput, AWrongPtsFileEndsTheTaskButOnlyIfItIsAskedFor) {
  const auto images = test_images(3);
  write("test_lfpw/lfpw/testset/" + io::pts_beside(images[2]).filename().string(),
        "version: 1\nn_points: 1\n{\n1 2\n}\n");
  const auto named = HasSubstr(io::pts_beside(images[2]).string() + ": has 1 points");
  EXPECT_THAT(refusal("landmarks", images + Words{"--model", model(), "--truth"}, 3), named);
  EXPECT_THAT(refusal("landmarks-train", {at("test_lfpw")}), named);
  EXPECT_EQ(Result(fit("r.h5", images + boxes())).summary()["faces"], 3);
}

TEST_F(FaceInput, ModelsOfAnotherKindAreNamed) {
  const auto image = test_images(1);
  const auto result = fit("result.h5", image);
  EXPECT_THAT(refusal("landmarks", image + Words{"--model", result}),
              AllOf(HasSubstr("result.h5"), HasSubstr("landmark model")));
  EXPECT_THAT(refusal("landmarks", image + Words{"--model", data("faces/index.csv")}), HasSubstr("index.csv"));
  EXPECT_THAT(refusal("landmarks", image + Words{"--model", write("cut.h5", contents_of(model()).substr(0, 100000))}),
              HasSubstr("cut.h5"));
  EXPECT_THAT(refusal("landmarks", image + Words{"--model", model(), "--expressions", model()}),
              HasSubstr("expression model"));
}

TEST_F(FaceInput, TrainingRefusesTooFewFacesAndTooLittleMemory) {
  EXPECT_THAT(refusal("landmarks-train", {data("faces/originals")}), HasSubstr("there are 6 faces"));
  EXPECT_THAT(refusal("landmarks-train", {data("faces/pdm66")}), HasSubstr("neither .pts files nor dlib's XML"));
  EXPECT_THAT(refusal("landmarks-train", {unpack("test_lfpw"), "--memory", "512M"}), HasSubstr("--memory leaves"));
}

}  // namespace
}  // namespace tessera::test
