// Quoted line breaks, stray quotation marks, and bytes that are not UTF-8.
#include "io/faces/box_table.hpp"
#include "io/faces/labels.hpp"
#include "io/tables/delimited.hpp"
#include "io/toml/node.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

TEST(Delimited, AQuotedCellKeepsItsLineBreaksAndAStrayMarkJoinsNothing) {
  EXPECT_THAT(io::split_rows("a,\"b\r\n\"\"c\"\"\",d\r\n5\" nail\n\"open\n\"x\",y"),
              ElementsAre("a,\"b\r\n\"\"c\"\"\",d", "5\" nail", "\"open", "\"x\",y"));
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const auto rows = io::parse_delimited(replaced("a,\"b\nc\"\nd,e\n", "\n", end), ',');
    ASSERT_EQ(rows.size(), 2);
    EXPECT_THAT(rows[0].cells, ElementsAre("a", "b" + end + "c"));
    EXPECT_EQ(rows[1].line, 3);
  }
  EXPECT_THAT(refusal_of([] { io::parse_delimited("a,b\nc,\"one\nd,\"two\n", ','); }),
              HasSubstr("line 2: a quotation mark is not closed"));
}

using ForeignText = InFolder;

TEST_F(ForeignText, CostsNothingInATomlCommentAndIsRefusedInAValue) {
  EXPECT_EQ(io::parse_toml("# Z\xFCrich\r\nname = \"a \\\" # b\" # 5 \xB5s\r\n", "a.toml").at("name").text, "a \" # b");
  EXPECT_THAT(refusal_of([] { io::parse_toml("# \xE9\n\nname = '# Z\xFCrich'\n", "a.toml"); }),
              AllOf(HasSubstr("a.toml: line 3: "), HasSubstr("is not UTF-8")));
}

TEST_F(ForeignText, IsRefusedInTheNameOfAFacesImage) {
  const std::string heading = "name,\"note\n(free)\",box_x0,box_y0,box_x1,box_y1\n";
  const io::BoxTable boxes(write("boxes.csv", heading + "a.png,\"caf\xE9,\nindoors\",11,21,111,121\n"));
  EXPECT_EQ(boxes.boxes_of("a.png").at(0).x0, 10);
  EXPECT_THAT(refusal_of([&] { const io::BoxTable own(write("boxes.csv", heading + "Ren\xE9.png,,11,21,111,121\n")); }),
              AllOf(HasSubstr("boxes.csv: line 3: "), HasSubstr("is not UTF-8")));

  std::string parts;
  for (int part = 0; part < 68; ++part) parts += replaced("<part name='N' x='N' y='N'/>", "N", std::to_string(part));
  const std::array<Path, 1> labels = {write("faces.xml", "<dataset>\n<images>\n<image file='Ren\xE9.png'><box>" +
                                                             parts + "</box></image></images></dataset>")};
  EXPECT_THAT(refusal_of([&] { io::read_labels(labels); }),
              AllOf(HasSubstr("faces.xml: line 3: "), HasSubstr("is not UTF-8")));
}

}  // namespace
}  // namespace tessera::test
