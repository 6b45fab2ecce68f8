#include "io/annotations/annotations.hpp"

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

class Annotations : public InFolder {
 public:
  [[nodiscard]] std::string refusal(const std::string& name, const std::string& text) const {
    return refusal_of([&] { return io::Annotations(write(name, text)).objects_of("a"); });
  }
};

TEST_F(Annotations, TheThreeFormatsGiveTheSameObjects) {
  const std::vector<io::LabelledObject> objects{{"person", {{11, 21, 40, 60}, false}},
                                                {"motorbike", {{1, 1, 4, 5}, true}}};
  for (const auto& [name, text] : {std::pair{"a.txt", pascal}, {"a.XML", voc}, {"all.json", coco}}) {
    const io::Annotations annotations(write(name, "\xEF\xBB\xBF" + text));
    EXPECT_TRUE(annotations.objects_of("a") == objects) << name;
    EXPECT_FALSE(annotations.objects_of("c")) << name;
  }
  EXPECT_TRUE(io::Annotations(folder).objects_of("a") == objects);
  EXPECT_THAT(io::Annotations(at("all.json")).objects_of("b").value(), IsEmpty());
  EXPECT_EQ(io::common_class_name("inriaperson"), "person");
}

TEST_F(Annotations, FaultsAreNamed) {
  EXPECT_THAT(refusal_of([&] { return io::Annotations(folder); }), HasSubstr("holds no .xml or .txt annotations"));
  EXPECT_THAT(refusal("a.xml", replaced(voc, ">40<", ">4O<")), HasSubstr("a.xml: object 1: <xmax> holds '4O'"));
  EXPECT_THAT(refusal("a.xml", replaced(voc, ">40<", ">4<")), HasSubstr("inside out"));
  EXPECT_THAT(refusal("a.xml", voc.substr(0, 100)), HasSubstr("is not valid XML"));
  EXPECT_THAT(refusal("a.json", replaced(coco, "30, 40", "30")), HasSubstr("annotations[0]: \"bbox\" should be"));
  EXPECT_THAT(refusal("a.json", replaced(coco, "7.0", "9")), HasSubstr("annotations[1]: no image has the id 9"));
  EXPECT_THAT(refusal("a.json", coco.substr(0, 100)), HasSubstr("is not valid JSON"));
  EXPECT_THAT(refusal("a.json", "[{\"bbox\": 1}]"), HasSubstr("is no COCO annotation file"));
  EXPECT_THAT(refusal("a.txt", replaced(pascal, "(40, 60)", "(40)")), HasSubstr("a.txt: line 3: should read"));
  EXPECT_THAT(refusal("a.txt", pascal.substr(0, pascal.rfind("Bounding"))), HasSubstr("announces 2 objects"));
  EXPECT_THAT(refusal("a.txt", "0 0.5 0.5 0.1 0.1\n"), HasSubstr("is no PASCAL annotation"));
}

}  // namespace
}  // namespace tessera::test
