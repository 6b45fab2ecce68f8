#include "io/annotations/annotations.hpp"

#include <fmt/core.h>

#include "io/image_sets/image_list.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

const std::string voc = R"(<annotation>
  <object><name> Person </name><difficult>0</difficult>
    <part><name>head</name><bndbox><xmin>2</xmin><ymin>2</ymin><xmax>3</xmax><ymax>3</ymax></bndbox></part>
    <bndbox><xmin>11</xmin><ymin> 21.0 </ymin><xmax>40</xmax><ymax>60</ymax></bndbox></object>
  <object><name>motorbike</name><difficult>1</difficult>
    <bndbox><ymax>5</ymax><xmax>4</xmax><ymin>1</ymin><xmin>1</xmin></bndbox></object>
</annotation>)";

const std::string coco = R"({"annotations": [
  {"image_id": 7, "category_id": 1, "bbox": [10, 20, 30, 40], "iscrowd": 0, "segmentation": [[1, 2]]},
  {"image_id": 7.0, "category_id": "4", "bbox": [0, 0, 4.0, 5], "iscrowd": 1, "segmentation": {"counts": "x"}}],
  "info": {"year": {"from": 2007}},
  "images": [{"id": 7, "file_name": "val\\a.jpg"}, {"id": 8, "file_name": "b.png"}],
  "categories": [{"id": 1, "name": "person"}, {"id": 4, "name": "motorcycle"}]})";

const std::string pascal =
    "# PASCAL Annotation Version 1.00\r\nObjects with ground truth : 2 { \"PASpersonWalking\" \"PASmotorbike\" }\r\n"
    "Bounding box for object 1 \"PASpersonWalking\" (Xmin, Ymin) - (Xmax, Ymax) : (11, 21) - (40, 60)\r\n"
    "Bounding box for object 2 \"PASmotorbikeLeftTruncDifficult\" (Xmin, Ymin) - (Xmax, Ymax) : (1,1)-(4,5)\r\n";

const std::string cvat = R"(<?xml version="1.0" encoding="utf-8"?>
<annotations><meta><task><labels><label><name>dog</name></label></labels></task></meta>
  <image id="0" name="val/a.jpg" width="100" height="80"><tag label="night"/>
    <box label="person" xtl="10" ytl="20" xbr="40" ybr="60"/>
    <polygon label="motorbike" points="0,2;4,0;3,5"><attribute name="difficult">true</attribute></polygon></image>
</annotations>)";

using Objects = std::vector<io::LabelledObject>;

class Annotations : public InFolder {
 public:
  /// Of an image of 100x80 pixels.
  static std::optional<Objects> objects_of(const Path& path, const std::string& image = "a.jpg") {
    io::Annotations annotations(path);
    const Index entry = annotations.match(std::vector{image}).front();
    return entry < 0 ? std::nullopt : std::optional(annotations.objects(entry, ImageSize{80, 100}));
  }

  [[nodiscard]] std::string refusal(const std::string& name, const std::string& text) const {
    return refusal_of([&] { return objects_of(write(name, text)); });
  }

  /// For each image, its place among the `names` of a COCO file.
  [[nodiscard]] std::vector<Index> matches(const std::vector<std::string>& names,
                                           const std::vector<std::string>& images) const {
    std::string listed;
    for (const auto& name : names)
      listed += fmt::format(R"({}{{"id": {}, "file_name": "{}"}})", listed.empty() ? "" : ",", listed.size(), name);
    return io::Annotations(write("all.json", R"({"images": [)" + listed + "]}")).match(images);
  }
};

TEST_F(Annotations, TheFormatsGiveTheSameObjects) {
  const Objects objects{{"person", {{11, 21, 40, 60}, false}}, {"motorbike", {{1, 1, 4, 5}, true}}};
  for (const auto& [name, text] : {std::pair{"a.txt", pascal},
                                   {"a.XML", voc},
                                   {"all.json", replaced(coco, R"("iscrowd": 1)", R"("ignore": 1)")},
                                   {"task/annotations.xml", cvat}}) {
    const auto path = write(name, "\xEF\xBB\xBF" + text);
    EXPECT_TRUE(objects_of(path) == objects) << name;
    EXPECT_FALSE(objects_of(path, "c.jpg")) << name;
  }
  EXPECT_TRUE(objects_of(at("task")) == objects);
  remove_all(folder / "task");
  EXPECT_TRUE(objects_of(folder) == objects);
  EXPECT_THAT(objects_of(at("all.json"), "b.png").value(), IsEmpty());
  EXPECT_TRUE(objects_of(write("all.json", coco)).value().back().object.is_crowd);
  EXPECT_EQ(io::common_class_name("inriaperson"), "person");
}

TEST_F(Annotations, YolosBoxesAndOutlinesAreReadWithEachKindOfNames) {
  const Objects objects{{"person", {{26, 31, 75, 50}}}, {"trafficlight", {{1, 21, 50, 80}}}};
  write("set/labels/val/a.txt", "1 0.5 0.5 0.5 0.25\r\n\r\n0\t0 0.5 0.5 0.25 0.25 1\r\n");
  write("set/labels/val/b.txt", "");
  for (const auto& [name, text] : {std::pair{"set/labels/val/classes.txt", "traffic light\r\nperson\r\n"},
                                   {"set/labels/obj.names", "traffic light\nperson"},
                                   {"set/data.yaml", "nc: 2 # \xB5\nnames: ['traffic light', 'person']"},
                                   {"set/data.yaml", "names:\n  1: person\n  0: traffic light\n"}}) {
    const Path names = write(name, text);
    EXPECT_TRUE(objects_of(at("set"), at("set/images/val/a.jpg")) == objects) << text;
    EXPECT_THAT(objects_of(at("set/labels/val"), "b.jpg").value(), IsEmpty());
    EXPECT_THAT(io::Annotations::files(at("set/labels/val")), ::testing::Contains(names));
    remove(names);
  }
}

TEST_F(Annotations, CvatsTracksAnnotateTheFramesOfAVideo) {
  const auto path =
      write("tracks.xml", R"(<annotations><meta><task><start_frame>0</start_frame><stop_frame>3</stop_frame>
    <original_size><width>100</width><height>80</height></original_size></task></meta><track label="car">
    <box frame="1" outside="0" xtl="40" ytl="10" xbr="60" ybr="50" rotation="90"/>
    <box frame="2" outside="1" xtl="40" ytl="10" xbr="60" ybr="50"/></track></annotations>)");
  const auto box = objects_of(path, "drive.mp4: frame 1").value().at(0).object.box;
  EXPECT_THAT((std::array{box.x1, box.y1, box.x2, box.y2}),
              ::testing::Pointwise(::testing::DoubleNear(1e-9), std::array{31.0, 21.0, 70.0, 40.0}));
  for (const auto* image : {"drive.mp4: frame 0", "drive.mp4: frame 2", "frame_000003.png"})
    EXPECT_THAT(objects_of(path, image).value(), IsEmpty()) << image;
  EXPECT_FALSE(objects_of(path, "drive.mp4: frame 4"));
}

TEST_F(Annotations, ImagesOfOneStemDoNotShareThem) {
  EXPECT_THAT(matches({"a/1.jpg", "b/1.jpg"}, {"b/1.jpg", "x/a/1.jpg", "b/1.jpg"}), ElementsAre(1, 0, 1));
  EXPECT_THAT(matches({"a/1.jpg"}, {"b/1.jpg", "a/1.jpg"}), ElementsAre(-1, 0));
  EXPECT_THAT(matches({"a/1.jpg", "b/2.jpg"}, {"b/1.jpg"}), ElementsAre(-1));
  EXPECT_THAT(matches({"1.jpg", "1.png"}, {"1.png", "1.jpg"}), ElementsAre(1, 0));
  EXPECT_THAT(matches({"val2017/1.jpg"}, {"renamed/1.png"}), ElementsAre(0));
  EXPECT_THAT(refusal_of([&] {
                return matches({"1.jpg"}, {"a/1.jpg", "b/1.jpg"});
              }),
              HasSubstr("could annotate either a/1.jpg or b/1.jpg"));
  EXPECT_THAT(refusal_of([&] { return matches({"a/1.jpg", "b/1.jpg"}, {"c/1.jpg"}); }), HasSubstr("either 'a/1.jpg'"));

  for (const auto* name : {"Annotations/a/1.xml", "Annotations/b/1.xml", "Annotations/2.xml"}) write(name, voc);
  const io::Annotations nested(folder);
  EXPECT_THAT(nested.match(std::vector{at("photos/b/1.jpg"), at("photos/a/1.jpg"), at("photos/c/1.jpg")}),
              ElementsAre(2, 1, -1));
  EXPECT_THAT(refusal_of([&] {
                return nested.match(std::vector{at("a/2.jpg"), at("b/2.jpg")});
              }),
              HasSubstr("2.xml could annotate either"));
}

TEST_F(Annotations, ThoseOfAnotherImageSizeAreRefused) {
  const auto both_sizes = AllOf(HasSubstr("100x80"), HasSubstr("200x160"));
  const auto sized = replaced(voc, "<annotation>", "<annotation><size><width>200</width><height>160</height></size>");
  EXPECT_THAT(refusal("a.xml", sized), both_sizes);
  EXPECT_THAT(refusal("a.txt", "Image size (X x Y x C) : 200 x 160 x 3\n" + pascal), both_sizes);
  EXPECT_THAT(refusal("a.json", replaced(coco, R"("id": 7,)", R"("id": 7, "width": 200, "height": 160,)")), both_sizes);
  EXPECT_THAT(refusal("a.xml", replaced(replaced(cvat, "100", "200"), "80", "160")), both_sizes);
  EXPECT_THAT(refusal("a.txt", replaced(pascal, "(11, 21) - (40", "(111, 21) - (140")), HasSubstr("a larger image"));
  EXPECT_EQ(objects_of(write("a.xml", replaced(sized, "200", "0"))).value().size(), 2) << "0 stands for unknown";
}

TEST_F(Annotations, ANameThatIsNotUtf8IsRefusedWithItsLineAndARemarkIsNot) {
  const auto on_line = [](int line) { return AllOf(HasSubstr(fmt::format("line {}", line)), HasSubstr("UTF-8")); };
  EXPECT_THAT(refusal("a.xml", replaced(voc, "motorbike", "v\xE9lo")), on_line(5));
  EXPECT_THAT(refusal("a.xml", replaced(cvat, "person", "pi\xE9ton")), on_line(4));
  EXPECT_THAT(refusal("a.xml", replaced(cvat, "val/", "\xE9t\xE9/")), on_line(3));
  EXPECT_THAT(refusal("a.txt", replaced(pascal, "Left", "\xE9")), on_line(4));
  EXPECT_THAT(refusal("a.json", replaced(coco, "motorcycle", "v\xE9lo")), on_line(6));
  write("data.yaml", "names:\n - car\n - v\xE9lo\n");
  EXPECT_THAT(refusal("a.txt", "0 0.5 0.5 0.1 0.1"), on_line(3));
  write("classes.txt", "car\nv\xE9lo\n");
  EXPECT_THAT(refusal("a.txt", "0 0.5 0.5 0.1 0.1"), on_line(2));
  EXPECT_THAT(refusal_of([&] { return io::read_image_list(write("list.txt", "# \xE9t\xE9\n\n\xE9t\xE9.jpg\n")); }),
              on_line(3));

  EXPECT_EQ(objects_of(write("a.txt", "# \xE9t\xE9\n" + pascal)).value().size(), 2);
  EXPECT_EQ(objects_of(write("a.xml", replaced(voc, "head", "t\xEAte"))).value().size(), 2);
  const auto declared = R"(<?xml version="1.0" encoding="ISO-8859-1"?>)" + replaced(voc, "motorbike", "v\xE9lo");
  EXPECT_EQ(objects_of(write("a.xml", declared)).value().back().object_class, "vélo");
}

TEST_F(Annotations, FaultsAreNamed) {
  EXPECT_THAT(refusal_of([&] { return io::Annotations(folder); }), HasSubstr("holds no .xml or .txt annotations"));
  EXPECT_THAT(refusal("a.xml", replaced(voc, ">40<", ">4O<")), HasSubstr("a.xml: object 1: <xmax> holds '4O'"));
  EXPECT_THAT(refusal("a.xml", replaced(voc, ">40<", ">4<")), HasSubstr("inside out"));
  EXPECT_THAT(refusal("a.xml", voc.substr(0, 100)), HasSubstr("is not valid XML"));
  EXPECT_THAT(refusal("a.xml", replaced(cvat, "xbr", "right")), HasSubstr("val/a.jpg: a <box> has no number in xbr"));
  EXPECT_THAT(refusal("a.json", replaced(coco, "30, 40", "30")), HasSubstr("annotations[0]: \"bbox\" should be"));
  EXPECT_THAT(refusal("a.json", replaced(coco, "7.0", "9")), HasSubstr("annotations[1]: no image has the id 9"));
  EXPECT_THAT(refusal("a.json", coco.substr(0, 100)), HasSubstr("is not valid JSON"));
  EXPECT_THAT(refusal("a.json", "[{\"bbox\": 1}]"), HasSubstr("is no COCO annotation file"));
  EXPECT_THAT(refusal("a.txt", replaced(pascal, "(40, 60)", "(40)")), HasSubstr("a.txt: line 3: should read"));
  EXPECT_THAT(refusal("a.txt", pascal.substr(0, pascal.rfind("Bounding"))), HasSubstr("announces 2 objects"));
  EXPECT_THAT(refusal("a.txt", "car 0.5 0.5 0.1 0.1\n"), HasSubstr("is no PASCAL annotation"));
  EXPECT_THAT(refusal("x/y/a.txt", "0 0.5 0.5 0.1 0.1\n"), HasSubstr("need the names of their classes"));
  write("classes.txt", "car\n");
  EXPECT_THAT(refusal("a.txt", "\n1 0.5 0.5 0.1 0.1\n"),
              AllOf(HasSubstr("a.txt: line 2"), HasSubstr("has no class 1")));
  EXPECT_THAT(refusal("a.txt", "0 50 40 10 10\n"), HasSubstr("run from 0 to 1"));
  EXPECT_THAT(refusal("a.txt", "0 0.5 0.5 0.1\n"), HasSubstr("should read: CLASS"));
}

}  // namespace
}  // namespace tessera::test
