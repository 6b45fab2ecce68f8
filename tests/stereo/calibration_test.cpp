#include "io/calibration/calibration.hpp"

#include <cmath>

#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

const std::string opencv = R"(%YAML:1.0
image_width: 640
image_height: 480
M1: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 500., 0., 320., 0., 500., 240., 0., 0., 1. ]
D1: [-0.2, 0.05, 0.001, 0.002]
M2: [[510, 0, 330], [0, 505, 236], [0, 0, 1]]
D2: [-0.21, 0.04, 0, 0, 0.01]
R: [0.01, -0.02, 0.005]
T: [-0.12, 0.004, 0.003]
)";

const std::string middlebury =
    "cam0=[900 0 300; 0 900 240; 0 0 1]\ncam1=[900 0 340; 0 900 240; 0 0 1]\n"
    "doffs=40\nbaseline=150.5\nwidth=640\nheight=480\nndisp=70\n";

const std::string kitti =
    "P0: 700 0 310 0 0 700 230 0 0 0 1 0\nP1: 700 0 310 -350 0 700 230 0 0 0 1 0\n"
    "P2: 700 0 310 45 0 700 230 0.2 0 0 1 0.003\nP3: 700 0 310 -375 0 700 230 2 0 0 1 0.003\n";

class Calibration : public InFolder {
 public:
  io::Calibration read(const std::string& name, const std::string& text, ImageLayout images = {{480, 640}}) const {
    return io::read_calibration(write(name, text), images);
  }
  std::string refusal(const std::string& name, const std::string& text, ImageLayout images = {{480, 640}}) const {
    return refusal_of([&] { read(name, text, images); });
  }
};

TEST_F(Calibration, MiddleburyGivesMillimetresAndAnOffset) {
  for (const auto& text :
       {middlebury, "\xEF\xBB\xBF" + replaced(replaced(middlebury, "\n", " \r\n\r\n"), "=", " = ")}) {
    const auto [rig, disparities, other] = read("calib.txt", text);
    EXPECT_FALSE(rig.cameras);
    EXPECT_FLOAT_EQ(rig.depth_scale().focal_times_baseline, 900 * 0.1505);
    EXPECT_EQ(rig.disparity_offset_px, 40);
    EXPECT_EQ(disparities, 70);
  }
}

TEST_F(Calibration, KittiGivesThePairThatIsLikeTheImages) {
  EXPECT_DOUBLE_EQ(read("calib.txt", kitti).rig.baseline_m, 0.5);
  EXPECT_DOUBLE_EQ(read("calib.txt", kitti, {{480, 640}, 3}).rig.baseline_m, 0.6);
  EXPECT_DOUBLE_EQ(
      read("calib.txt", replaced(replaced(kitti.substr(0, kitti.find("P2")), "P0:", ""), "P1:", "")).rig.baseline_m,
      0.5);
}

TEST_F(Calibration, KittiRawImagesAreRectifiedToTheirOwnSize) {
  auto text = "calib_time: 09-Jan-2012 13:57:47\n" + replaced(kitti, "P", "P_rect_0");
  const std::string camera =
      "S_0#: 700 500\nK_0#: 750 0 350 0 750 250 0 0 1\nD_0#: -0.3 0.1 0 0 0\n"
      "S_rect_0#: 640 480\nR_rect_0#: 1 0 0 0 1 0 0 0 1\n";
  text += replaced(camera, "#", "0") + replaced(camera, "#", "1");
  EXPECT_FALSE(read("cam_to_cam.txt", text).rig.cameras);
  const auto rig = read("cam_to_cam.txt", text, {{500, 700}}).rig;
  EXPECT_EQ(rig.size, (ImageSize{480, 640}));
  EXPECT_DOUBLE_EQ(stereo::raw_place(rig.cameras.value()[0], {310, 230}).x, 350);
  EXPECT_THAT(refusal("cam_to_cam.txt", text, {{481, 640}}), HasSubstr("is for 640x480 images, but these are 640x481"));
}

TEST_F(Calibration, RectifiedCamerasSeeAPointOnOneRowAtItsDisparity) {
  const auto rig = read("rig.yml", opencv).rig;
  const auto& [left, right] = rig.cameras.value();
  EXPECT_DOUBLE_EQ(rig.baseline_m, std::hypot(0.12, 0.004, 0.003));
  const auto turn = stereo::rotation_about({0.01, -0.02, 0.005});
  const stereo::Vector3 shift = {-0.12, 0.004, 0.003};
  const stereo::Vector3 point = {0.5, -0.3, 2};
  stereo::Vector3 rectified{};
  auto for_right = shift;
  for (int i = 0; i < 9; ++i) {
    rectified[i / 3] += left.rotation[i] * point[i % 3];
    for_right[i / 3] += turn[i] * point[i % 3];
  }
  const auto& view = left.rectified;
  const stereo::Point on_left{view.cx + view.fx * rectified[0] / rectified[2],
                              view.cy + view.fy * rectified[1] / rectified[2]};
  const auto found = stereo::raw_place(right, {on_left.x - rig.focal_px * rig.baseline_m / rectified[2], on_left.y});
  const double x = for_right[0] / for_right[2];
  const double y = for_right[1] / for_right[2];
  const double r2 = x * x + y * y;
  const double radial = 1 - 0.21 * r2 + 0.04 * r2 * r2 + 0.01 * r2 * r2 * r2;
  EXPECT_NEAR(found.x, 330 + 510 * x * radial, 1e-6);
  EXPECT_NEAR(found.y, 236 + 505 * y * radial, 1e-6);
}

TEST_F(Calibration, XmlAndOtherSpellingsGiveTheSameRig) {
  const std::string xml = R"(<?xml version="1.0"?><opencv_storage><imageSize>640 480</imageSize>
    <cameraMatrix1 type_id="opencv-matrix"><rows>3</rows><cols>3</cols><dt>d</dt><data>
      500. 0. 320. 0. 500. 240. 0. 0. 1.</data></cameraMatrix1><distCoeffs1>-0.2 0.05 0.001 0.002</distCoeffs1>
    <cameraMatrix2>510 0 330 0 505 236 0 0 1</cameraMatrix2><distCoeffs2>-0.21 0.04 0 0 0.01</distCoeffs2>
    <R>0.01 -0.02 0.005</R><T>-0.12 0.004 0.003</T></opencv_storage>)";
  const double focal = read("rig.yml", opencv).rig.focal_px;
  EXPECT_EQ(read("rig.xml", xml).rig.focal_px, focal);
  EXPECT_EQ(read("rig.txt", replaced(replaced(opencv, "\n", "\r\n"), "M1", "k_1")).rig.focal_px, focal);
  EXPECT_EQ(read("joined.yml", replaced(opencv, "R:", "%YAML:1.0\n---\nR:")).rig.focal_px, focal);
}

TEST_F(Calibration, AFisheyeSeesARayAtAPolynomialOfItsAngle) {
  const auto four = replaced(opencv, "0, 0, 0.01]", "0.003, -0.001]");
  const auto open = read("rig.yml", four);
  EXPECT_EQ(open.rig.cameras.value()[0].model, stereo::Distortion::pinhole);
  const auto labelled = read("rig.yml", four + "distortion_model: equidistant\n");
  EXPECT_FALSE(labelled.equidistant_rig);
  EXPECT_EQ(labelled.rig.focal_px, open.equidistant_rig.value().focal_px);

  auto camera = labelled.rig.cameras.value()[0];
  camera.rotation = stereo::rotation_about({0, 0, 0});
  camera.rectified = {};
  const double angle = std::atan(1.25);
  const double radius = angle - 0.2 * std::pow(angle, 3) + 0.05 * std::pow(angle, 5) + 0.001 * std::pow(angle, 7) +
                        0.002 * std::pow(angle, 9);
  EXPECT_NEAR(stereo::raw_place(camera, {0.75, -1}).x, 320 + 500 * radius * 0.6, 1e-9);
  EXPECT_NEAR(stereo::raw_place(camera, {0.75, -1}).y, 240 - 500 * radius * 0.8, 1e-9);
  EXPECT_THAT(refusal("rig.yml", opencv + "distortion_model: fisheye\n"), HasSubstr("D2 has 5 numbers"));
  EXPECT_THAT(refusal("rig.yml", four + "distortion_model: fov\n"), HasSubstr("'fov' is not supported"));
}

TEST_F(Calibration, AFisheyeThatSeesBehindItselfKeeps120Degrees) {
  const std::string camera = "K#: [150, 0, 320, 0, 150, 240, 0, 0, 1]\nD#: [-0.007, 0.04, -0.04, 0.007]\n";
  const auto rig = read("rig.yml", replaced(camera, "#", "1") + replaced(camera, "#", "2") +
                                       "R: [0, 0, 0]\nT: [-0.06, 0, 0]\ndistortion_model: equidistant\n")
                       .rig;
  EXPECT_NEAR(rig.focal_px, 319.5 / std::sqrt(3), 1e-6);
}

TEST_F(Calibration, AWindowsByteCostsNothingInARemarkAndNamesItsLineInAValue) {
  const double focal = read("rig.yml", opencv).rig.focal_px;
  EXPECT_EQ(read("rig.yml", opencv + "# 3 \xB5m\nauthor: Andr\xE9\n").rig.focal_px, focal);
  EXPECT_EQ(read("calib.txt", middlebury + "pixel=3 \xB5m\n").rig.focal_px, 900);
  EXPECT_THAT(refusal("calib.txt", replaced(middlebury, "doffs=", "doffs=\x96")),
              AllOf(HasSubstr("calib.txt: line 3"), HasSubstr("UTF-8")));
  EXPECT_THAT(refusal("rig.yml", replaced(opencv, "-0.12", "\x96 0.12")),
              AllOf(HasSubstr("rig.yml: line 13"), HasSubstr("UTF-8")));
  EXPECT_THAT(refusal("rig.yml", opencv + "distortion_model: \xE9quidistant\n"), HasSubstr("line 14"));
  EXPECT_THAT(refusal("rig.xml", "<a>\n<P1>\n1\xA0 2</P1></a>"), AllOf(HasSubstr("line 3"), HasSubstr("UTF-8")));
}

TEST_F(Calibration, FaultsAreNamed) {
  const auto changed = [&](const char* from, const char* to) { return refusal("rig.yml", replaced(opencv, from, to)); };
  EXPECT_THAT(changed("640", "1280"), AllOf(HasSubstr("rig.yml"), HasSubstr("1280x480 images, but these are 640x480")));
  EXPECT_THAT(changed("T:", "U:"), HasSubstr("lacks T"));
  EXPECT_THAT(changed("-0.12", "0.12"), HasSubstr("not to the right"));
  EXPECT_THAT(changed("0.05, ", ""), HasSubstr("D1 has 3 numbers"));
  EXPECT_THAT(changed("510", ".nan"), HasSubstr("M2: '.nan' is not a number"));
  EXPECT_THAT(changed("[0, 0, 1]", "[330, 236, 1]"), HasSubstr("M2 is not a camera matrix"));
  EXPECT_THAT(changed("0.01, -0.02, 0.005", "1, 0, 0, 0, 1, 0, 0, 1, 1"), HasSubstr("R is not a rotation"));
  EXPECT_THAT(changed("1. ]", "1."), HasSubstr("is not YAML"));
  EXPECT_THAT(changed("\n   cols", "\n\tcols"), HasSubstr("not tabs"));
  EXPECT_THAT(refusal("calib.txt", replaced(middlebury, "150.5", "150,5")), HasSubstr("decimal mark"));
  EXPECT_THAT(refusal("calib.txt", middlebury + "baseline=1"), HasSubstr("baseline is given twice"));
  EXPECT_THAT(refusal("calib.txt", kitti, {{240, 320}}), HasSubstr("about 620x460, but these images are 320x240"));
  EXPECT_THAT(refusal("notes.txt", "hello"), HasSubstr("is not a stereo calibration"));
  EXPECT_THAT(refusal("rig.xml", "<a>\n<b></a>"), HasSubstr("line 2: is not valid XML"));
  EXPECT_THAT(refusal("rig.yml", " \n"), HasSubstr("is empty"));
}

}  // namespace
}  // namespace tessera::test
