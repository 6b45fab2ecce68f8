#include <cmath>
#include <numeric>

#include "io/images/image_file.hpp"
#include "io/result/stored_result.hpp"
#include "team/node.hpp"
#include "tests/stereo/scene.hpp"

namespace tessera::test {
namespace {

struct Scene {
  std::string name;
  const char* disparities;
  const char* scale;
};
const std::array<Scene, 4> scenes = {
    {{"tsukuba", "16", "16"}, {"venus", "20", "8"}, {"teddy", "60", "4"}, {"cones", "60", "4"}}};

class RealPairs : public WithRealData {
 public:
  static std::string file(const std::string& name) { return data("stereo/" + name); }
  static Json expected() { return Json::parse(contents_of(file("expected.json"))); }
  Json stereo(const Words& arguments, int ranks = 1) const {
    return run_into(result, Words{"stereo"} + arguments, ranks);
  }

  double bad_percent(const Scene& scene, const std::string& mask, const Words& flags) const {
    const auto own = [&](const std::string& name) { return file("middlebury_v2/" + scene.name + "/" + name + ".png"); };
    return stereo(flags + Words{own("imL"), own("imR"), "--disparities", scene.disparities, "--truth",
                                own("groundtruth"), "--truth-scale", scene.scale, "--mask", own(mask)})
        .at("bad_percent");
  }

  void expect_census_figures(const std::string& key, const Words& flags) const {
    const auto figures = expected().at("census").at(key);
    for (const auto& scene : scenes) {
      for (const auto* mask : {"nonocc", "all", "disc"}) {
        // The expected figures have two decimals.
        EXPECT_NEAR(bad_percent(scene, mask, flags + Words{"--method", "census"}), figures.at(scene.name).at(mask),
                    0.005)
            << key << " " << scene.name << " " << mask;
      }
    }
  }

  double mean_difference(const std::string& dataset, const std::string& image) const {
    const auto ours = map_in(result, dataset);
    const auto theirs = samples_of(io::read_image(file(image)));
    EXPECT_EQ(ours.size(), theirs.size());
    const auto apart = [](double a, double b) { return std::abs(a - b); };
    return std::inner_product(ours.begin(), ours.end(), theirs.begin(), 0.0, std::plus{}, apart) / std::ssize(ours);
  }

  const std::string result = at("result.h5");
};

TEST_F(RealPairs, CensusGivesTheExpectedMaps) {
  for (const auto& scene : scenes) {
    bad_percent(scene, "all", {"--method", "census"});
    EXPECT_EQ(mean_difference("disparity", "expected_census/" + scene.name + ".png"), 0) << scene.name;
  }
}

TEST_F(RealPairs, Checker24GivesTheExpectedFigures) { expect_census_figures("7x7_checker_even_24", {}); }
TEST_F(RealPairs, Grid16GivesTheExpectedFigures) { expect_census_figures("7x7_grid_16", {"--pattern", "grid16"}); }
TEST_F(RealPairs, Dense48GivesTheExpectedFigures) { expect_census_figures("7x7_dense_48", {"--pattern", "dense48"}); }
TEST_F(RealPairs, ClippingGivesTheExpectedFigures) {
  expect_census_figures("7x7_checker_even_24_hamming_capped_at_7", {"--clip", "7"});
}

TEST_F(RealPairs, SgmIsAccurateOnMiddlebury) {
  double sum = 0;
  for (const auto& scene : scenes) {
    for (const auto* mask : {"nonocc", "all", "disc"}) sum += bad_percent(scene, mask, {});
  }
  EXPECT_LE(sum / 12, 7.5);
}

TEST_F(RealPairs, SgmBeatsOpenCvOnPairsThatItWasNotTunedOn) {
  int wins = 0;
  const auto compare = [&](const std::string& key, const Words& arguments) {
    const auto summary = stereo(arguments);
    const auto theirs = expected().at("other").at(key);
    EXPECT_EQ(summary.at("scored_pixels"), theirs.at("pixels")) << key;
    EXPECT_EQ(summary.at("disparities"), theirs.at("disparities")) << key;
    wins += summary.at("bad_percent") < theirs.at("StereoSGBM_HH_filled") ? 1 : 0;
  };
  for (const std::string key : {"middlebury_2014Q/ArtL", "middlebury_2014Q/Motorcycle", "middlebury_2014Q/PianoL"}) {
    compare(key, {file(key + "/im0.png"), file(key + "/im1.png"), "--calibration", file(key + "/calib.txt"), "--truth",
                  file(key + "/disp0GT.pfm"), "--mask", file(key + "/mask0nocc.png")});
  }
  for (const std::string name : {"/000001_10.png", "/000014_10.png", "/000027_10.png"}) {
    compare("kitti2015" + name,
            {file("kitti2015/image_2" + name), file("kitti2015/image_3" + name), "--disparities", "128", "--truth",
             file("kitti2015/disp_noc_0" + name), "--bad-error", "3", "--bad-error-percent", "5"});
  }
  EXPECT_GE(wins, 5);
}

TEST_F(RealPairs, DepthIsInMetres) {
  const auto own = [&](const std::string& name) { return file("middlebury_2014Q/ArtL/" + name); };
  stereo({own("im0.png"), own("im1.png"), "--calibration", own("calib.txt")});
  const Index pixel = 140 * 347 + 170;
  EXPECT_FLOAT_EQ(map_in(result, "depth")[pixel], 0.160 * 935 / (map_in(result)[pixel] + 50));
  EXPECT_THAT(Result(result).text_attribute("depth", "units"), ElementsAre("m"));
  const io::StoredResult stored(result);
  EXPECT_EQ(stored.number_attribute("focal_px"), 935);
  EXPECT_EQ(stored.number_attribute("centre_x_px"), 148);
  EXPECT_EQ(stored.number_attribute("centre_y_px"), 138);
  EXPECT_DOUBLE_EQ(stored.number_attribute("baseline_m"), 0.16);
}

TEST_F(RealPairs, EurocRectifiesToTheReferenceImages) {
  const auto whole = contents_of(file("euroc_unrectified/stereo_opencv.yml"));
  const Words pair = {file("euroc_unrectified/cam0.png"), file("euroc_unrectified/cam1.png"), "--write-rectified",
                      "--calibration"};
  const auto given = stereo(pair + Words{write("whole.yml", whole)});
  EXPECT_NEAR(given.at("baseline_m"), 0.110078, 1e-6);
  EXPECT_NEAR(io::StoredResult(result).number_attribute("centre_x_px"), 364.441, 1e-3);
  EXPECT_LT(mean_difference("left", "euroc_unrectified/cam0_rectified.png"), 1);
  EXPECT_LT(mean_difference("right", "euroc_unrectified/cam1_rectified.png"), 1);
  // Without R1, R2, P1 and P2, the view is our own choice, and must match as well as OpenCV's.
  const auto own = stereo(pair + Words{write("raw.yml", whole.substr(0, whole.find("R1:")))});
  EXPECT_NEAR(own.at("focal_px"), given.at("focal_px"), 10);
  EXPECT_NEAR(io::StoredResult(result).number_attribute("centre_y_px"), 257, 10);
  EXPECT_NEAR(own.at("valid_percent"), given.at("valid_percent"), 1);
}

TEST_F(RealPairs, KittiGivesTheSameAsFramesAndAsVideo) {
  const Words flags = {"--calibration", file("kitti_sequence/calib.txt")};
  const Words frames = {file("kitti_sequence/image_l"), file("kitti_sequence/image_r")};
  EXPECT_NEAR(stereo(frames + flags).at("baseline_m"), 0.537, 1e-3);
  const auto from_frames = map_in(result, "depth");
  ffmpeg({"-i", frames[0] + "/%06d.png", "-c:v", "ffv1", at("left.mkv")});
  ffmpeg({"-i", frames[1] + "/%06d.png", "-c:v", "ffv1", at("right.mkv")});
  stereo(flags + Words{at("left.mkv"), at("right.mkv")}, 3);
  EXPECT_TRUE(map_in(result, "depth") == from_frames);
}

TEST_F(RealPairs, TheOtherBuildGivesTheSameBits) {
  const auto other = environment("TESSERA_OTHER_BUILD");
  if (other.empty()) GTEST_SKIP() << "set TESSERA_OTHER_BUILD to the tessera of the other back end";
  const auto euroc = [&](const std::string& name) { return file("euroc_unrectified/" + name); };
  for (const auto* method : {"sgm", "census"}) {
    const Words arguments = {euroc("cam0.png"),  euroc("cam1.png"),
                             "--calibration",    euroc("stereo_opencv.yml"),
                             "--method",         method,
                             "--confidence",     "on",
                             "--write-rectified"};
    stereo(arguments);
    ASSERT_EQ(Process(Words{other, "stereo", "-o", at("other.h5"), "--overwrite"} + arguments).wait().code, 0);
    for (const auto* name : {"disparity", "valid", "confidence", "depth", "left"}) {
      EXPECT_TRUE(map_in(result, name) == map_in(at("other.h5"), name)) << method << " " << name;
    }
  }
}

TEST_F(RealPairs, TheExampleCampaignTunesThePenalties) {
  const auto campaign = contents_of(source_folder() / "configs/stereo-penalties.toml");
  write("stereo-pairs.csv", contents_of(source_folder() / "configs/stereo-pairs.csv"));
  create_directory_symlink(absolute(Path(file(""))), folder / "stereo");
  const auto sweep = campaign.find("[sweep]");
  const auto shorter = campaign.substr(0, sweep) + "[sweep]\ncases = [{p1 = 1, p2 = 2}, {p1 = 30, p2 = 100}]\n" +
                       campaign.substr(campaign.find("[select]"));
  EXPECT_EQ(tessera({"plan", write("whole.toml", campaign)}).code, 0);
  EXPECT_EQ(Json::parse(succeed({"run", write("short.toml", shorter), "--json"}).out)["best"]["setting"]["p2"], 100);
}

}  // namespace
}  // namespace tessera::test
