#include <fmt/core.h>

#include "io/faces/box_table.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/shape_files.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using faces::Box;
using faces::Point;

std::string pts_text(int count) {
  auto text = fmt::format("version: 1\nn_points:  {}\n{{\n", count);
  for (int i = 0; i < count; ++i) text += fmt::format("{}.5 {}\n", i, 2 * i);
  return text + "}\n";
}

class FaceFiles : public InFolder {
 public:
  [[nodiscard]] std::vector<io::LabelledImage> labels() const {
    return io::read_labels(io::label_files(std::vector{folder}));
  }
};

TEST_F(FaceFiles, PtsCountFromOneAndLoseTheInnerMouthCorners) {
  const auto points = io::read_pts(write("a.pts", pts_text(68)));
  EXPECT_EQ(points[0], (Point{-0.5, -1}));
  EXPECT_EQ(points[60], (Point{60.5, 121}));
  EXPECT_EQ(points[63], (Point{64.5, 129}));
  EXPECT_EQ(io::read_pts(write("b.pts", pts_text(66)))[65], (Point{64.5, 129}));
  const auto windows =
      "\xEF\xBB\xBF" + replaced(replaced(pts_text(68), "{\n", "{\r\n\r\n"), "3.5 6\n", " 3.5\t6e0 \r\n");
  EXPECT_EQ(io::read_pts(write("c.pts", windows)), points);
}

TEST_F(FaceFiles, FaultyPtsAreNamed) {
  const auto refusal = [&](const std::string& text) {
    return refusal_of([&] { io::read_pts(write("bad.pts", text)); });
  };
  EXPECT_THAT(refusal(pts_text(49)), HasSubstr("bad.pts: has 49 points"));
  EXPECT_THAT(refusal(replaced(pts_text(66), " 66", " 68")), HasSubstr("says n_points: 68, but holds 66"));
  EXPECT_THAT(refusal(replaced(pts_text(68), "3.5 6", "3,5 6")), HasSubstr("line 7 holds '3,5 6'"));
  EXPECT_THAT(refusal(replaced(pts_text(68), "3.5 6", "3.5 1e9")), HasSubstr("lies in no image"));
  EXPECT_THAT(refusal(replaced(pts_text(68), "4\n}\n", "")), HasSubstr("ends without '}'"));
  EXPECT_THAT(refusal(""), HasSubstr("is no .pts file"));
}

TEST_F(FaceFiles, LabelsAreFoundAtAnyDepthWithTheirImages) {
  write("deep/er/a.b.pts", pts_text(68));
  EXPECT_THAT(refusal_of([&] { return labels(); }), HasSubstr("a.b.pts: there is no image"));
  write("deep/er/a.b.JPG", "");
  write("deep/unlabelled.png", "");
  ASSERT_EQ(labels().size(), 1);
  EXPECT_EQ(labels().front().image, at("deep/er/a.b.JPG"));
}

TEST_F(FaceFiles, DlibsPartsAreOrderedByNumberAndCountFromZero) {
  std::string parts;
  for (int i = 67; i >= 0; --i) parts += fmt::format("<part name='{}' x='{}' y='7'/>", i, i);
  const auto xml = fmt::format(
      "<dataset><images><image file='é\\a.png'><box/><box "
      "ignore='1'>{0}</box><box>{0}</box></image></images></dataset>",
      parts);
  write("é/a.png", "");
  write("set.xml", xml);
  ASSERT_EQ(labels().at(0).faces.size(), 1);
  EXPECT_EQ(labels()[0].faces[0][10], (Point{10, 7}));
  EXPECT_EQ(labels()[0].faces[0][65], (Point{67, 7}));
  write("set.xml", replaced(xml, "<box><part name='67' x='67'", "<box><part name='67' x='sixty'"));
  EXPECT_THAT(refusal_of([&] { return labels(); }), AllOf(HasSubstr("set.xml: box 3"), HasSubstr("'sixty'")));
}

TEST_F(FaceFiles, BoxesMatchWholeEndsOfPathsWithOrWithoutExtension) {
  const io::BoxTable table(
      write("b.csv",
            "box_x1,box_y1,name,note,box_x0,box_y0\n11,21,set/a1,,1,2\n31,41,a1.jpg,,3,4\n9,9,1,,1,1\n,,absent,,x,\n"));
  EXPECT_THAT(table.boxes_of("data/set/a1.jpg"), ElementsAre(Box{0, 1, 10, 20}, Box{2, 3, 30, 40}));
  EXPECT_THAT(table.boxes_of("subset/a1.png"), IsEmpty());
  EXPECT_THAT(refusal_of([&] { return table.boxes_of("absent.png"); }), HasSubstr("b.csv: line 5: box_x0 is 'x'"));
}

TEST_F(FaceFiles, BoxesAreReadAsSpreadsheetsSaveThem) {
  const io::BoxTable table(write(
      "b.csv", "\xEF\xBB\xBFMy faces\r\n\r\nName;BOX_X0;box_y0;box_x1;box_y1\r\n\"set\\a;b\";1,5;2;11;21\r\n;;;;\r\n"));
  EXPECT_THAT(table.boxes_of("set/a;b.jpg"), ElementsAre(Box{0.5, 1, 10, 20}));
  EXPECT_THAT(refusal_of([&] { return io::BoxTable(write("c.csv", "name,box_x0,box_y0,box_x1\n")); }),
              HasSubstr("c.csv: has no column named box_y1"));
  const io::BoxTable sizes(write("d.csv", "name,box_x0,box_y0,box_x1,box_y1\na,100,100,50,50\n"));
  EXPECT_THAT(refusal_of([&] { return sizes.boxes_of("a.jpg"); }), HasSubstr("corners, not sizes"));
}

class ShapeFiles : public WithRealData {};

TEST_F(ShapeFiles, AreReadAndTheirFaultsNamed) {
  for (const auto& file : io::shape_model_files(data("faces/pdm66"))) write(file.filename(), contents_of(file));
  const auto model = io::read_shape_model(folder);
  EXPECT_EQ(model.mean(1, 2), 20.8425);
  EXPECT_EQ(model.variances.size(), 24);
  write("variances.txt", "1 2 3\n");
  EXPECT_THAT(refusal_of([&] { io::read_shape_model(folder); }),
              HasSubstr("variances.txt: has 1 rows of 3 numbers, but needs 24"));
  write("mean.txt", "1 2 3\n4 5\n");
  EXPECT_THAT(refusal_of([&] { io::read_shape_model(folder); }), HasSubstr("mean.txt: line 2 has 2 numbers"));
}

}  // namespace
}  // namespace tessera::test
