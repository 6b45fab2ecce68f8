#include <fmt/core.h>

#include <cmath>

#include "team/node.hpp"
#include "tests/stereo/scene.hpp"

namespace tessera::test {
namespace {

using ::testing::Contains;
using ::testing::Each;

class StereoRun : public InFolder {
 public:
  static constexpr ImageSize size{36, 67};

  Words write_sequence(int frames) const {
    for (int frame = 0; frame < frames; ++frame)
      write_pair(*this, box_scene(size, 2, 4 + frame, frame), std::to_string(frame));
    return {at("left"), at("right")};
  }
  Json stereo(const Words& arguments, int ranks = 1, int code = 0) const {
    return run_into(result, Words{"stereo"} + arguments, ranks, code);
  }
  std::vector<double> disparity(const Words& arguments, int ranks = 1) const {
    stereo(arguments, ranks);
    return map_in(result);
  }
  std::string refusal(const Words& arguments, int ranks = 1) const {
    return refusal_in(*this, Words{"stereo"} + arguments, ranks);
  }
  static std::vector<double> frame_of(const std::vector<double>& maps, Index frame) {
    return {maps.begin() + frame * size.pixels(), maps.begin() + (frame + 1) * size.pixels()};
  }

  const std::string result = at("result.h5");
};

TEST_F(StereoRun, FlagsReachTheKernels) {
  const auto pair = box_scene(size, -2, 9);
  const auto inputs = write_pair(*this, pair);
  stereo(inputs + Words{"--min-disparity", "-5", "--disparities", "19",  "--pattern",    "grid16", "--window", "3",
                        "--clip",          "9",  "--paths",       "4",   "--p1",         "7",      "--p2",     "33",
                        "--speckle",       "20", "--fill",        "off", "--strip-rows", "2"});
  const stereo::Settings sgm{
      stereo::Method::sgm, {-5, 19, stereo::Pattern::grid16, 3, 9}, {4, 7, 33}, {true, true, 20, false, true}, 2};
  EXPECT_TRUE((DisparityMap{map_in(result), map_in(result, "valid"), map_in(result, "confidence")}) ==
              reference::match(pair, sgm));
  const stereo::Settings census{stereo::Method::census, {0, 64, stereo::Pattern::checker24, 7}};
  EXPECT_TRUE(disparity(inputs + Words{"--method", "census"}) == reference::match(pair, census).disparity);
  EXPECT_THAT(Result(result).axis_names("disparity"), ElementsAre("frame", "y", "x"));
}

TEST_F(StereoRun, RanksBatchesAndRepeatsGiveTheSameBits) {
  const auto inputs = write_sequence(11) + Words{"--disparities", "101"};
  const auto alone = disparity(inputs);
  const auto valid = map_in(result, "valid");
  EXPECT_NEAR(frame_of(alone, 10)[18 * size.columns + 33], 14, 0.5) << "10.pgm comes after 9.pgm";
  EXPECT_TRUE(disparity(inputs + Words{"--compress"}, 3) == alone);
  EXPECT_TRUE(map_in(result, "valid") == valid);
  EXPECT_EQ(stereo(inputs + Words{"--memory", "1M"}).at("frames"), 11);
  EXPECT_TRUE(map_in(result) == alone);
  const auto tiny = write_pair(*this, box_scene({8, 22}, 1, 3));
  for (const auto* method : {"sgm", "census"}) {
    const auto flags = tiny + Words{"--method", method, "--speckle", "off"};
    EXPECT_TRUE(disparity(flags, 3) == disparity(flags)) << method;
  }
}

TEST_F(StereoRun, TheRangeHoldsTheNearestFrameOnAnyRanks) {
  constexpr ImageSize wide{60, 500};
  for (int frame = 0; frame < 4; ++frame)
    write_pair(*this, box_scene(wide, 4, frame == 3 ? 150 : 20, frame), std::to_string(frame));
  write("left/0.pgm", "junk");
  const Words inputs = {at("left"), at("right")};
  const int count = stereo(inputs, 1, 3).at("disparities");
  EXPECT_THAT(count, AllOf(::testing::Gt(150), ::testing::Le(192)));
  const auto alone = map_in(result);
  EXPECT_NEAR(alone[(3 * 60 + 30) * 500 + 250], 150, 0.5);
  EXPECT_EQ(stereo(inputs + Words{"--memory", "16M"}, 3, 3).at("disparities"), count);
  EXPECT_TRUE(map_in(result) == alone);
  stereo(inputs + Words{"--disparities", std::to_string(count)}, 1, 3);
  EXPECT_TRUE(map_in(result) == alone);
  EXPECT_EQ(stereo(inputs + Words{"--min-disparity", "100"}, 1, 3).at("disparities"), 64);
}

TEST_F(StereoRun, ANearFrameBetweenTheSampledOnesLengthensTheRangeToo) {
  for (int frame = 0; frame < 12; ++frame)
    write_pair(*this, box_scene({60, 300}, 4, frame == 5 ? 80 : 20, frame), std::to_string(frame));
  for (const int ranks : {1, 2}) {
    const auto summary = stereo({at("left"), at("right")}, ranks);
    EXPECT_EQ(summary.at("disparities"), 96);
    EXPECT_THAT(summary.at("warnings").dump(), HasSubstr("matched twice"));
    EXPECT_NEAR(map_in(result)[(5 * 60 + 30) * 300 + 150], 80, 0.5);
    EXPECT_EQ(files().size(), 2 * 12 + 1);
  }
}

TEST_F(StereoRun, AnUltraHdPairWith512DisparitiesFitsAGibibyte) {
  const auto inputs = write_pair(*this, box_scene({2160, 3840}, 40, 500)) + Words{"--disparities", "512"};
  const auto map = disparity(inputs + Words{"--memory", "1G"});
  EXPECT_NEAR(map[1080 * 3840 + 1920], 500, 0.5);
  EXPECT_NEAR(map[100 * 3840 + 1920], 40, 0.5);
  EXPECT_THAT(refusal(inputs + Words{"--memory", "64M"}), HasSubstr("give at least"));
  if (const auto other = environment("TESSERA_OTHER_BUILD"); !other.empty()) {
    ASSERT_EQ(Process(Words{other, "stereo", "-o", at("other.h5"), "--memory", "1G"} + inputs).wait().code, 0);
    EXPECT_TRUE(map_in(at("other.h5")) == map);
  }
  EXPECT_TRUE(disparity(inputs + Words{"--memory", "600M"}, 3) == map);
}

TEST_F(StereoRun, OneInputMayHoldBothSides) {
  const auto separate = disparity(write_sequence(3));
  const Words both = {"-i", at("left/%d.pgm"), "-i", at("right/%d.pgm"), "-c:v", "ffv1", "-filter_complex"};
  ffmpeg(both + Words{"hstack", at("wide.mkv")});
  ffmpeg(both + Words{"vstack", at("tall.mkv")});
  EXPECT_TRUE(disparity({at("wide.mkv"), "--layout", "side-by-side"}) == separate);
  EXPECT_TRUE(disparity({at("tall.mkv"), "--layout", "top-bottom"}, 2) == separate);
  EXPECT_THAT(Result(result).read_numbers("time"), ElementsAre(0, 0.04, 0.08));
  EXPECT_TRUE(disparity({at("left/*.pgm"), at("right/?.pgm")}) == separate);
  EXPECT_THAT(refusal({at("wide.mkv")}), HasSubstr("--layout"));
  EXPECT_THAT(refusal({at("left"), "--layout", "side-by-side"}), HasSubstr("67x36"));
}

TEST_F(StereoRun, TwelveBitsInSixteenMatchAsEightDo) {
  const auto pair = box_scene(size, 2, 9);
  const auto deep = [&](const std::string& name, const std::vector<std::uint8_t>& levels) {
    auto file = fmt::format("P5 {} {} 65535\n", size.columns, size.rows);
    for (const int level : levels) file += {static_cast<char>(level >> 4), static_cast<char>(level << 4 | 5)};
    return write(name, file);
  };
  EXPECT_TRUE(disparity({deep("l.pgm", pair.left), deep("r.pgm", pair.right)}) == disparity(write_pair(*this, pair)));
}

TEST_F(StereoRun, ALongVideoStreamsThroughASmallBudget) {
  write_pair(*this, box_scene({40, 120}, 2, 9));
  ffmpeg({"-loop", "1", "-i", at("left/0.pgm"), "-frames:v", "1000", "-c:v", "rawvideo", at("both.avi")});
  const auto maps = disparity({at("both.avi"), "--layout", "side-by-side", "--disparities", "16", "--memory", "2M"});
  ASSERT_EQ(maps.size(), 1000 * 40 * 60);
  EXPECT_TRUE(std::equal(maps.begin() + 40L * 60, maps.end(), maps.begin()));
}

TEST_F(StereoRun, TruthGivesTheShareOfBadPixelsAndTheErrors) {
  const std::vector<std::uint8_t> flat(8, 9);
  const auto inputs = write_pair(*this, {{2, 4}, flat, flat}) + Words{"--method", "census"};
  const auto image = [&](const char* name, const std::vector<std::uint8_t>& levels) {
    return write(name, as_pnm(grey_image({2, 4}, levels)));
  };
  // Every winner is 0, so the errors are the truth: 0.5, 1, 1.5 and 4.
  const Words truth = {"--truth", image("truth.pgm", {1, 2, 3, 8, 0, 0, 50, 50}),         "--truth-scale", "2",
                       "--mask",  image("mask.pgm", {255, 255, 255, 255, 255, 0, 128, 0})};
  const auto summary = stereo(inputs + truth, 2);
  EXPECT_EQ(summary.at("scored_pixels"), 4);
  EXPECT_EQ(summary.at("bad_percent"), 50);
  EXPECT_EQ(summary.at("mean_error"), 1.75);
  EXPECT_EQ(summary.at("rms_error"), std::sqrt(19.5 / 4));
  EXPECT_EQ(stereo(inputs + truth + Words{"--bad-error", "3"}).at("bad_percent"), 25);
  EXPECT_EQ(stereo(inputs + truth + Words{"--min-disparity", "9"}).at("bad_percent"), 100);
  EXPECT_THAT(refusal(write_pair(*this, box_scene(size, 1, 2)) + truth),
              HasSubstr("is 4x2, but the disparity map is 67x36"));
}

TEST_F(StereoRun, WarnsOfARangeThatEndsTooSoon) {
  const auto inputs = write_pair(*this, box_scene(size, 3, 12));
  EXPECT_THAT(stereo(inputs + Words{"--disparities", "20"}).at("warnings"), IsEmpty());
  EXPECT_THAT(stereo(inputs + Words{"--disparities", "13"}).at("warnings").dump(), HasSubstr("more --disparities"));
  EXPECT_THAT(stereo(inputs + Words{"--min-disparity", "3"}).at("warnings").dump(), HasSubstr("--min-disparity"));
  EXPECT_THAT(stereo({inputs[1], inputs[0]}).at("warnings").dump(), HasSubstr("swapped"));
}

TEST_F(StereoRun, BadInputIsRefusedWithItsCause) {
  const auto inputs = write_sequence(3);
  const auto narrow = write("narrow.pgm", as_pnm(random_image({{36, 60}}, 1)));
  EXPECT_THAT(refusal({at("left/0.pgm"), narrow}, 2),
              AllOf(HasSubstr("differ in size"), HasSubstr("narrow.pgm is 60x36")));
  EXPECT_THAT(refusal({at("left"), at("right/[01].pgm")}), HasSubstr("has 3 frames, but"));
  ffmpeg({"-i", at("right/%d.pgm"), "-frames:v", "2", "-c:v", "ffv1", at("short.mkv")});
  EXPECT_THAT(refusal({at("left"), at("short.mkv")}, 2), HasSubstr("differ in length"));
  EXPECT_THAT(refusal({at("left/0.pgm"), at("absent.png")}), HasSubstr("absent.png"));
  EXPECT_THAT(refusal({at("left/0.pgm"), write("cut.pgm", contents_of(at("left/0.pgm")).substr(0, 99))}),
              HasSubstr("cut.pgm"));
  const auto calibration =
      write("calib.txt", "cam0=[9 0 4; 0 9 4; 0 0 1]\ncam1=[9 0 4; 0 9 4; 0 0 1]\nbaseline=1\nwidth=8\nheight=8");
  EXPECT_THAT(refusal(inputs + Words{"--calibration", calibration}),
              HasSubstr("is for 8x8 images, but these are 67x36"));
  EXPECT_THAT(refusal(inputs + Words{"--disparities", "1025"}), HasSubstr("1024"));
  EXPECT_THAT(refusal(inputs + Words{"--window", "4"}), HasSubstr("odd"));
  EXPECT_THAT(refusal(inputs + Words{"--p1", "50", "--p2", "40"}), HasSubstr("exceeds --p2"));
  EXPECT_THAT(refusal(inputs + Words{"--mask", at("left/0.pgm")}), HasSubstr("needs --truth"));
}

TEST_F(StereoRun, ACorruptFrameIsRecordedAndShiftsNoOther) {
  const auto inputs = write_sequence(7);
  const auto whole = disparity(inputs);
  write("left/0.pgm", "junk");
  write("right/3.pgm", contents_of(at("right/3.pgm")).substr(0, 500));
  write("right/4.pgm", as_pnm(random_image({{5, 5}}, 1)));
  for (const int ranks : {1, 3}) {
    EXPECT_EQ(stereo(inputs, ranks, 3).at("failed_items"), 3);
    EXPECT_THAT(Result(result).indices("skipped/frame"), ElementsAre(0, 3, 4));
    EXPECT_THAT(Result(result).read_texts("skipped/reason"), Contains(HasSubstr("4.pgm: is 5x5")));
    const auto maps = map_in(result);
    for (const Index frame : {1, 2, 5, 6}) EXPECT_TRUE(frame_of(maps, frame) == frame_of(whole, frame)) << frame;
    for (const Index frame : {0, 3, 4}) {
      EXPECT_THAT(frame_of(maps, frame), Each(no_disparity));
      EXPECT_THAT(frame_of(map_in(result, "valid"), frame), Each(0));
      EXPECT_THAT(frame_of(map_in(result, "confidence"), frame), Each(0));
    }
  }
}

TEST_F(StereoRun, ManySkippedFramesAreAllStoredButNotAllWarnedOf) {
  const auto inputs = write_sequence(26);
  for (int frame = 1; frame < 26; ++frame) write("left/" + std::to_string(frame) + ".pgm", "junk");
  const auto warnings = stereo(inputs, 2, 3).at("warnings").get<Words>();
  EXPECT_EQ(Result(result).indices("skipped/frame").size(), 25);
  EXPECT_THAT(warnings, Contains(::testing::StartsWith("skipped ")).Times(21));
  EXPECT_EQ(warnings.at(20), "skipped 5 more; /skipped lists them all");
}

TEST_F(StereoRun, InfoDescribesImagesVideosAndResults) {
  stereo(write_sequence(3));
  ffmpeg({"-i", at("left/%d.pgm"), "-c:v", "ffv1", at("left.mkv")});
  EXPECT_THAT(succeed({"info", at("left/0.pgm")}).out, HasSubstr("PNM image: 67x36 pixels, grey, uint8"));
  EXPECT_EQ(Json::parse(succeed({"info", at("left.mkv"), "--json"}).out).at("frames"), 3);
  EXPECT_EQ(Json::parse(succeed({"info", at("left"), "--json"}).out).at("frames"), 3);
  EXPECT_THAT(succeed({"info", result}).out, HasSubstr("Matched 3 of 3"));
}

}  // namespace
}  // namespace tessera::test
