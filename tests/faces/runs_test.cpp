#include <fmt/core.h>

#include "base/folders.hpp"
#include "base/matrix.hpp"
#include "io/faces/labels.hpp"
#include "io/images/frame_files.hpp"
#include "team/node.hpp"
#include "tests/faces/runs.hpp"
#include "tests/support/images.hpp"

namespace tessera::test {
namespace {

using ::testing::Each;

faces::Points points_of(const Result& result, Index face) {
  const auto all = result.matrix("landmarks");
  faces::Points points;
  for (int i = 0; i < faces::point_count; ++i)
    points[i] = {static_cast<float>(all(face, 2 * i)), static_cast<float>(all(face, 2 * i + 1))};
  return points;
}

TEST_F(FaceRuns, BothMethodsFitNewFacesAndTheErrorIsThatOfTheStoredPoints) {
  const auto images = test_images(60);
  // The mean face in these boxes is off by 16%.
  for (const auto& [method, limit] : {std::pair("drmf", 0.055), {"rlms", 0.07}}) {
    const Result result(fit(method + std::string(".h5"), images + boxes() + Words{"--truth", "--method", method}));
    ASSERT_EQ(result.indices("faces/image"), first_indices(60));
    double error = 0;
    for (Index i = 0; i < 60; ++i)
      error += fit_error(points_of(result, i), io::read_pts(io::pts_beside(images[i]))) / 60;
    EXPECT_LT(error, limit) << method;
    EXPECT_NEAR(result.summary()["mean_error"], error, 1e-6);
    EXPECT_GT(std::ranges::count_if(result.read_numbers("faces/confidence"), [](double own) { return own > 0.5; }), 54);
  }
}

TEST_F(FaceRuns, FacesAreDetectedInLargeColourImagesAndInGroups) {
  const auto summary = Result(fit("large.h5", {data("faces/originals"), "--truth", "--min-face", "90"})).summary();
  EXPECT_EQ(summary["true_faces"], 6);
  EXPECT_EQ(summary["missed_faces"], 0);
  EXPECT_LT(summary["mean_error"], 0.06);

  const auto group =
      io::read_labels(std::vector<Path>{data("faces/dlib_faces/testing_with_face_landmarks.xml")}).front();
  const Result result(fit("group.h5", {group.image}));
  const auto count = std::ssize(result.indices("faces/track"));
  Index found = 0;
  for (const auto& truth : group.faces) {
    for (Index i = 0; i < count; ++i) found += fit_error(points_of(result, i), truth) < 0.15 ? 1 : 0;
  }
  EXPECT_GE(found, std::ssize(group.faces) - 1);
  EXPECT_LE(count, found + 1);
}

TEST_F(FaceRuns, TurningMovesRollAndMirroringNegatesYaw) {
  const auto image = test_images(2).back();
  ffmpeg({"-i", image, "-vf", "rotate=15*PI/180", at("turned.png")});
  ffmpeg({"-i", image, "-vf", "hflip", at("mirrored.png")});
  const auto pose = Result(fit("r.h5", {image, at("turned.png"), at("mirrored.png")})).matrix("pose");
  ASSERT_EQ(pose.rows(), 3);
  EXPECT_NEAR(pose(1, 2) - pose(0, 2), 15, 2);
  EXPECT_NEAR(pose(2, 1), -pose(0, 1), 3);
}

TEST_F(FaceRuns, AVideoKeepsItsTrackThroughAGapAndIsTheSameOnThreeRanks) {
  ffmpeg({"-i", data("faces/video/demo-sbr.mp4"), "-vf",
          "scale=224:340,drawbox=t=fill:c=gray:enable='between(n,20,29)'", "-frames:v", "50", "-c:v", "ffv1",
          at("gap.mkv")});
  const auto inputs = test_images(4) + Words{at("gap.mkv")} + test_images(1);
  const Result one(fit("one.h5", inputs));
  std::vector<Index> frames;
  for (std::size_t row = 0; const Index image : one.indices("faces/image")) {
    if (image == 4) frames.push_back(one.indices("faces/frame")[row]);
    EXPECT_EQ(one.indices("faces/track")[row++], 0);
  }
  auto expected = first_indices(50);
  expected.erase(expected.begin() + 20, expected.begin() + 30);
  EXPECT_EQ(frames, expected);
  EXPECT_EQ(one.indices("faces/image").back(), 5);

  const Result three(fit("three.h5", inputs, 3));
  for (const auto* name : {"faces/image", "faces/frame", "faces/confidence", "landmarks", "pose", "shape"})
    EXPECT_EQ(one.read_numbers(name), three.read_numbers(name)) << name;
}

TEST_F(FaceRuns, TwoFacesInASequenceKeepTheirOwnTracks) {
  const auto images = test_images(2);
  ffmpeg({"-loop", "1", "-i", images[0], "-loop", "1", "-i", images[1], "-filter_complex",
          "[0]pad=520:240[wide];[wide][1]overlay=x='if(lt(n,4),600,220+4*n)'", "-frames:v", "10", at("%d.png")});
  const Result result(fit("r.h5", {at("*.png"), "--sequence", "--detect-every", "5"}));
  const auto boxes = result.matrix("faces/box");
  const auto tracks = result.indices("faces/track");
  EXPECT_EQ(std::ranges::count(tracks, 0), 10);
  EXPECT_EQ(std::ranges::count(tracks, 1), 5);
  for (Index row = 0; row < boxes.rows(); ++row) EXPECT_EQ(tracks[row], boxes(row, 0) > 200 ? 1 : 0);
}

TEST_F(FaceRuns, FitsInBoxesAreTheSameOnThreeRanks) {
  const auto arguments = test_images(20) + boxes();
  EXPECT_EQ(Result(fit("one.h5", arguments)).read_numbers("landmarks"),
            Result(fit("three.h5", arguments, 3)).read_numbers("landmarks"));
}

TEST_F(FaceRuns, ThePortableKernelsFindTheSameFaces) {
  const auto images = test_images(3);
  const auto tuned = Result(fit("tuned.h5", images)).read_numbers("landmarks");
  ASSERT_THAT(tuned, ::testing::SizeIs(::testing::Ge(3 * 66 * 2)));
  EXPECT_THAT(Result(fit("portable.h5", images + Words{"--kernels", "portable"})).read_numbers("landmarks"),
              ::testing::Pointwise(::testing::DoubleNear(0.1), tuned));
}

TEST_F(FaceRuns, CpuAndGpuAgree) {
  const auto other = environment("TESSERA_OTHER_BUILD");
  if (other.empty()) GTEST_SKIP() << "TESSERA_OTHER_BUILD does not name the program of the other back end";
  const auto arguments = test_images(180) + boxes();
  const auto own = Result(fit("own.h5", arguments)).read_numbers("landmarks");
  ASSERT_EQ(Process(Words{other, "landmarks", "--model", model(), "-o", at("other.h5")} + arguments).wait().code, 0);
  const auto theirs = Result(at("other.h5")).read_numbers("landmarks");
  ASSERT_EQ(own.size(), theirs.size());
  std::size_t near = 0;
  for (std::size_t i = 0; i < own.size(); i += 2)
    near += std::hypot(own[i] - theirs[i], own[i + 1] - theirs[i + 1]) <= 0.1 ? 1 : 0;
  EXPECT_GE(100 * near, 99 * own.size() / 2);
}

TEST_F(FaceRuns, ExpressionsAreLearntFromFolders) {
  Words held_out;
  for (const std::string name : {"happiness", "surprise"}) {
    const auto images = io::frame_files(unpack("expressions") + "/expressions/" + name);
    create_directories(folder / "classes" / name);
    for (int i = 0; i < 30; ++i) copy(images[i], folder / "classes" / name);
    held_out.insert(held_out.end(), images.end() - 15, images.end());
  }
  succeed({"expression-train", at("classes"), "--model", model(), "-o", at("e.h5")});
  const Result result(fit("r.h5", held_out + Words{"--expressions", at("e.h5")}));
  const auto probabilities = result.matrix("expression");
  Index right = 0;
  for (Index row = 0; const Index image : result.indices("faces/image")) {
    EXPECT_NEAR(probabilities(row, 0) + probabilities(row, 1), 1, 1e-5);
    right += probabilities(row++, image / 15) > 0.5 ? 1 : 0;
  }
  EXPECT_GE(right, 23);
}

TEST_F(FaceRuns, TheExampleCampaignsTrainAFlatModelOnDlibsXmlAndFitWithIt) {
  create_directories(folder / "300W");
  create_directories(folder / "photos");
  for (const auto& file : files_below(data("faces/dlib_faces"))) copy(file, folder / "300W");
  copy(Path(data("faces/dlib_faces/2008_002470.jpg")), folder / "photos");
  write("backgrounds/waves.pgm", as_pnm(random_image({{90, 120}}, 1)));
  const auto example = [](const std::string& name) { return contents_of(source_folder() / "configs" / name); };
  const auto training =
      replaced(example("landmarks-train.toml"), "shape_model = \"pdm66\"", "negatives = \"backgrounds\"");
  for (const auto& file : {write("train.toml", training), write("fit.toml", example("landmarks-photos.toml"))})
    EXPECT_EQ(Json::parse(succeed({"run", file, "--json"}).out)["done"], 1) << file;

  const auto trained = Result(io::frame_files(at("results/landmarks-train/*/*.h5")).front()).summary();
  EXPECT_EQ(trained["faces"], 43);
  EXPECT_EQ(trained["backgrounds"], 1);
  const Result result(io::frame_files(at("results/landmarks-photos/*/*.h5")).front());
  EXPECT_GE(result.summary()["faces"], 4);
  EXPECT_THAT(result.names(), Each(::testing::Ne("pose")));
  EXPECT_THAT(result.names(), ::testing::Contains("landmarks"));
}

}  // namespace
}  // namespace tessera::test
